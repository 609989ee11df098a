import os

from dotenv import dotenv_values

from finalizer_assets.instance.home import prepare_home


def test_the_home_of_a_project_that_moved_is_repaired_and_the_rest_of_dotenv_is_kept(tmp_path):
    root = tmp_path / "it's a #1 project"
    root.mkdir()
    (root / ".env").write_text("# Mine.\nDAGSTER_HOME=/old/place/var/dagster\nOTHER='a b'\n")
    assert prepare_home(root) == root / "var/dagster"
    assert dotenv_values(root / ".env") == {
        "DAGSTER_HOME": str(root / "var/dagster"),
        "OTHER": "a b",
    }
    assert (root / ".env").read_text().startswith("# Mine.\n")


def test_a_home_that_somebody_chose_is_kept(tmp_path):
    os.environ["DAGSTER_HOME"] = str(tmp_path)
    assert prepare_home(tmp_path) == tmp_path
    assert list(tmp_path.iterdir()) == []
