import os
import time
from concurrent.futures import ThreadPoolExecutor

from finalizer_assets.instance.locks import holding, named_lock, remove_stray_files
from tests.finalizer.fixtures import blank_home, world

__all__ = ["blank_home", "world"]


def lock_files(world):
    return list((world.root / "dagster/locks").glob("*.lock"))


def test_a_lock_excludes_only_its_own_name_and_leaves_no_file(world):
    with holding(world.instance, "a/b") as first:
        with holding(world.instance, "a/b") as same, holding(world.instance, "c") as other:
            assert (first, same, other) == (True, False, True)
        assert len(lock_files(world)) == 1

    assert lock_files(world) == []


def test_removing_the_file_never_lets_two_holders_in(world):
    inside = []

    def enter(_):
        with holding(world.instance, "busy", wait=30) as held:
            inside.append(held)
            time.sleep(0.001)
            seen = list(inside)
            inside.pop()
            return seen

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(enter, range(120))) == [[True]] * 120


def test_an_old_file_is_removed_unless_it_is_held(world):
    held = named_lock(world.instance, "a long run")
    held.acquire()
    (kept,) = lock_files(world)
    kept.with_name("left_by_a_kill.lock").touch()
    for path in lock_files(world):
        os.utime(path, (0, 0))

    remove_stray_files(world.instance)

    assert lock_files(world) == [kept] and held.is_held()
