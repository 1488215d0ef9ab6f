"""With this folder on PYTHONPATH, rclpy 7.1.6 awaits futures as 7.1.9 and later do.

A future yields itself, and going on before it is over is an error. So rclpy's own tasks no longer
poll it, and one task may not await a future that belongs to another executor.
"""

import sys
from importlib.machinery import PathFinder


def _over(future):
    return future.done() or future.cancelled()


def _make_strict(module):
    if hasattr(module.Task, "_add_resume_callback"):
        return
    step, running = module.Task.__call__, []

    def wait(future):
        if not _over(future):
            if running:
                running[-1].awaited = future
                if future._executor() not in (None, running[-1]._executor()):
                    raise RuntimeError("the awaited future belongs to another executor")
            yield future
            if not _over(future):
                raise RuntimeError("a coroutine went on before its future was over")
        return future.result()

    def step_if_due(task):
        if task.awaited is None or _over(task.awaited):
            running.append(task)
            try:
                step(task)
            finally:
                running.pop()

    module.Future.__await__, module.Task.__call__, module.Task.awaited = wait, step_if_due, None


class _Finder:
    @staticmethod
    def find_spec(name, path, target=None):
        if name != "rclpy.task":
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_change(module):
            execute(module)
            _make_strict(module)

        spec.loader.exec_module = execute_and_change
        return spec


sys.meta_path.insert(0, _Finder)
