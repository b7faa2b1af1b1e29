from tests.wires.conftest import _model, model, route  # noqa: F401
