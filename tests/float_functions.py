"""What the functions in a printed formula mean, on exact fractions."""

import math
import struct
from fractions import Fraction

FUNCTIONS = {
    "floor": math.floor,
    "ceil": math.ceil,
    "isqrt": lambda n: math.isqrt(int(n)),
    "sqrt": lambda x: Fraction(math.sqrt(x)),
    "float64": lambda x: Fraction(float(x)),
    "float32": lambda x: Fraction(*struct.unpack("f", struct.pack("f", x))),
}
