import inspect
import sys
import textwrap


def take_out(monkeypatch, function, check, instead):
    """Changes one piece of a function's source, for as long as a test lasts."""
    source, compiled = textwrap.dedent(inspect.getsource(function)), {}
    assert source.count(check) == 1
    exec(source.replace(check, instead), vars(sys.modules[function.__module__]), compiled)
    monkeypatch.setattr(function, "__code__", compiled[function.__name__].__code__)
