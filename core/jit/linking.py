"""Optimises a compiled program once, as a whole. Importing this imports numba.

numba would optimise each function and generate its machine code, and then repeat both inside each of its callers.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _UnoptimisedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class FunctionLibrary(_UnoptimisedLibrary):
    """One function's unoptimised LLVM IR, to be linked into programs."""

    def finalize(self) -> None:
        """Mark the library as complete, without generating machine code."""
        self._finalized = True

    def list_libraries(self) -> list[Any]:
        """Return this library and its callees'. Callers come first, since the linker drops unreferenced functions."""
        return list(dict.fromkeys([self, *self._linking_libraries]))


class _ProgramLibrary(_UnoptimisedLibrary):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
            elif not function.is_declaration:
                function.add_function_attribute("noinline")  # Components are invariant only after unboxing.
        # Loops iterate over a few actions, so higher levels double the compile time and gain nothing.
        tuning = llvm.create_pipeline_tuning_options(speed_level=1)
        tuning.loop_vectorization = tuning.loop_interleaving = tuning.loop_unrolling = False
        pass_builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        pass_builder.getModulePassManager().run(self._final_module, pass_builder)


class WholeProgramCompiler(Compiler):  # type: ignore[misc]
    """The `pipeline_class` for a function that Python calls."""

    def define_pipelines(self) -> Any:
        """Return numba's default pipelines, with their output directed to a whole-program library."""
        self.state.library = _ProgramLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()
