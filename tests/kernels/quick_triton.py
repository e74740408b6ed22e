"""Two costs of Triton's interpreter that decide nothing, and are a third of its time.

It patches Triton's language anew at every call within a program, and it works out overflow checks
that it asserts only in debug mode.
"""

from dataclasses import replace


def hasten(monkeypatch):
    from triton.runtime.interpreter import InterpretedFunction, interpreter_builder

    patched_modules = set()

    def launch(program, *arguments, run=InterpretedFunction.run, **options):
        patched_modules.clear()  # a launch undoes its patches as it ends
        return run(program, *arguments, **options)

    def call(function, *arguments, patch_and_call=InterpretedFunction.__call__, **options):
        if function.fn.__module__ in patched_modules:
            return function.rewrite()(*arguments, **options)
        patched_modules.add(function.fn.__module__)
        return patch_and_call(function, *arguments, **options)

    monkeypatch.setattr(InterpretedFunction, "run", launch)
    monkeypatch.setattr(InterpretedFunction, "__call__", call)
    unchecked = replace(interpreter_builder.options, sanitize_overflow=False)
    monkeypatch.setattr(interpreter_builder, "options", unchecked)
