from tests.app.conftest import command, empty_store  # noqa: F401
