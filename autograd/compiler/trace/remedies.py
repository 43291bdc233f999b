"""What to do about each thing that keeps a function from being compiled."""

import math
import traceback

import numpy as np

from autograd.compiler.trace import purity
from autograd.op import OPS
from autograd.source import installed_package

STATE = "Return what you want to keep, and store it outside the function."
ARGUMENT = "Leave the argument as it is: write `x = x - 1` in place of `x -= 1`, or edit `x.copy()`."
ITERATOR = "Turn it into a list, or keep it where the function cannot reach it."
MUTATION = "Do that outside the function. For a derivative inside it, use autograd.grad."
RANDOM = "Draw with autograd.uniform(generator), autograd.normal(generator) or nn.Dropout."
GENERATOR = "Make the generator once, outside the function."
OUTSIDE = "Make that call outside the function. If you need its result, pass that as an argument."
NATIVE = "Work out its result beforehand, or write the step with ops, or wrap it with autograd.define_op."
CACHE = "Take the cache off, or look the result up in a list or a dict."
ERRSTATE = "Test the numbers yourself, and choose with np.where."
PANDAS = "Use an array or a dict in place of the table, and np.isnan in place of pd.isna."
TYPE_TEST = "Do the same for a Value as for a plain number, and convert the data before the call."
IS_TRUE = "Write `if flag` or `flag == True` in place of `flag is True`."
DATA = "Use x.detach() in place of x.data."
CLOSED_OVER = "Give that Value to the op as an input."
GRAD = "Use autograd.grad(y, x) in place of x.grad."
TEXT = "Turn numbers into text outside the function."
BRANCH = "Choose with autograd.where, maximum or clip, or with NumPy's on an autograd.array. Those need no branch."
LOOKUP = "Look it up with autograd.take or nn.Embedding."
LENGTHS = "Pad them to fewer lengths."
LARGE_INTEGER = "Subtract an offset first, or work in floats."
NESTED = "Call it on one row, and use autograd.grad for a derivative."
LARGE = "Pass the part that is needed as an argument, and keep the rest where the function cannot reach it."
OPAQUE = "Keep it where the function cannot reach it, or turn it into a NumPy array."
CHANGES = "Pass what changes as an argument, or keep it in a Value and assign to its .data."


def for_call(name: str) -> str:
    """For a call of native code that is not known to be pure."""
    if purity.is_random(name):
        return RANDOM
    return OUTSIDE if purity.reaches_outside(name) or name.startswith(("sys.", "queue.")) else NATIVE


def for_error(error: BaseException) -> str:
    """For what only traced numbers raise. An ordinary NumPy array cannot hold them, nor be indexed by them."""
    packages = {installed_package(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__)}
    is_numpys = "scipy" not in packages and any(x in str(error) for x in ("ufunc", "used as indices", "no attribute"))
    return "Make the array with autograd.array in place of np.array." if is_numpys else NATIVE


def for_conversion(callee: object) -> str:
    """For a traced number that is turned into a float by `callee`; or, with None, by being stored in an array."""
    name = getattr(callee, "__name__", "")
    if callee is None:
        return "Make the array with dtype=object, or collect the numbers in a list."
    if callee is float or (isinstance(callee, type) and issubclass(callee, np.floating)):
        return f"Leave out {name}(): it is a number already."
    if callee in (np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.fromiter):
        return "Leave out the dtype: a row holds floats already."
    if callee is getattr(math, name, None) and (name in OPS or name.startswith("is")):
        return f"Use {'np' if name.startswith('is') or name == 'pow' else 'autograd'}.{name} in place of math.{name}."
    return NATIVE
