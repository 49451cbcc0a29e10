"""Show each option of the environment in the API reference with its default and its help text."""

import ast
from typing import Any

import griffe


class OptionHelp(griffe.Extension):
    """Read a field that is declared as `option(default, check, text)`."""

    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: Any) -> None:
        call = attr.value
        if isinstance(call, griffe.ExprCall) and str(call.function) == "option":
            default, _check, text = call.arguments
            attr.value = default
            attr.docstring = griffe.Docstring(ast.literal_eval(str(text)), parent=attr)
