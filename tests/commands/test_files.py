def test_forgetting_a_file_brings_back_the_version_that_it_had_beaten(project, cli):
    project.orders().deliver("orders_1", "1,2027,open")
    project.deliver("orders_2", "1,2099,wrong")
    project.run()
    assert "1 row removed" in cli("files", "forget", "landing/orders_2.csv").out
    assert project.run()["raw.orders"].read == "changes"
    assert project.rows("dw.orders") == [(1, "open")]
    assert [line.split()[4] for line in cli("files").out.splitlines()[1:]] == [
        "loaded",
        "forgotten",
    ]


def test_a_reloaded_file_keeps_its_place_in_the_order_of_arrival(project, cli):
    project.orders().task("raw.orders", "--| kind: merge\n--| key: id\nselect * from stg.orders")
    project.deliver("orders_1", "1,1,old", "2,1,typo")
    project.deliver("orders_2", "1,1,new")
    project.run()
    project.deliver("orders_1", "1,1,old", "2,1,mended")
    cli("files", "reload", project.root / "landing/orders_1.csv")
    project.run()
    assert project.rows("dw.orders") == [(1, "new"), (2, "mended")]


def test_a_delivery_can_be_forgotten_by_its_load_id(project, cli):
    project.orders()
    for number in (1, 2):
        project.deliver("orders", f"{number},1,open")
        project.run()
    cli("files", "forget", "--load-id", "1")
    project.run()
    assert project.rows("dw.orders") == [(2, "open")]


def test_a_file_that_no_load_has_is_wrong_usage(project, cli):
    project.orders().run()
    assert (
        "No load has landing/nope.csv"
        in cli("files", "forget", "landing/nope.csv", exit_code=2).err
    )
