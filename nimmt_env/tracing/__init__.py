"""Running numpy code once on stand-ins, to record what it does to each table as a Program.

Every array has the table axis last, and nothing may reach across it. `backends` compiles a Program
with LLVM, and `jax` evaluates it. Nothing here knows the game.
"""

# ruff: noqa: F401
from nimmt_env.tracing import functions
from nimmt_env.tracing.program import Buffer, Program, Ref, Statement, Value, made, spelt, written
from nimmt_env.tracing.traced import Traced, Tracer, Untraceable
from nimmt_env.tracing.trees import leaves, tree_map
