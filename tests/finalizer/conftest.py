from tests.finalizer.fixtures import blank_home, http, smtp, world

__all__ = ["blank_home", "http", "smtp", "world"]
