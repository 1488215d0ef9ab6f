"""Action chunks: a policy plans several steps at once, and they are played one per tick."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skill_nodes.errors import InputError
from skill_nodes.options.context import Context
from skill_nodes.options.durations import require_seconds, ticks_in
from skill_nodes.options.learned import Learned
from skill_nodes.options.option import Chunk, Option
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.spec import Array, Observation, SkillSpec

MAX_HORIZON = 1000
NOISE_KEY = "<noise>"
"""Where a `ChunkModel` finds its noise among the observations."""
_NOISE_MEMORY = 1.0
"""In s."""


@dataclass(frozen=True)
class Chunking:
    """How chunks are played.

    Attributes:
        replan_after: Ask again after this many actions. By default that is when the chunk is used
            up or, with `ensemble`, on every step.
        ensemble: Average all chunks that cover a step, the i-th oldest with weight
            exp(-`ensemble` * i). Zero weighs them equally.
        replan_seconds: In place of `replan_after`, after this many seconds' worth of actions.
    """

    replan_after: int | None = None
    ensemble: float | None = None
    replan_seconds: float | None = None

    def __post_init__(self) -> None:
        require_seconds("replan_seconds", self.replan_seconds)
        if self.replan_after is not None and self.replan_seconds is not None:
            raise InputError("give either `replan_after` or `replan_seconds`")
        if self.replan_after is not None and self.replan_after < 1:
            raise InputError(f"replan_after must be at least 1, not {self.replan_after}")
        if self.ensemble is not None and not 0 <= self.ensemble < math.inf:
            raise InputError(f"ensemble must be zero or more, not {self.ensemble}")

    def at_rate(self, rate: float) -> "Chunking":
        """The same, counted in actions."""
        if self.replan_seconds is None:
            return self
        return Chunking(ticks_in(self.replan_seconds, rate), self.ensemble)


class ChunkModel(Learned):
    """A model that may draw its chunks at random. It keeps no state, so skills can share it.

    Attributes:
        noise_size: How many standard normal values `act` is given, as `NOISE_KEY`.
        chunking: How it is played, unless its skill says otherwise.
    """

    noise_size = 0
    chunking = Chunking()


class _Noise:
    """Standard normal values that drift, as an Ornstein-Uhlenbeck process.

    With fresh noise for each chunk a model would dither between its modes, and so head for the
    obstacle between them. With the same noise for ever it could stay in a mode that stands still.
    """

    def __init__(self, size: int, context: Context) -> None:
        # A stream of its own: the planner's thread must not race the skill for `context.rng`.
        self._rng = context.rng.spawn(1)[0]
        self._values, self._step = np.zeros(size), -math.inf
        self._memory = _NOISE_MEMORY * context.rate

    def at(self, step: int) -> Array:
        kept = math.exp((self._step - step) / self._memory)
        fresh = self._rng.standard_normal(len(self._values))
        self._values, self._step = kept * self._values + math.sqrt(1 - kept**2) * fresh, step
        return self._values


class _Queue:
    """The planned rows for one environment, each chunk filed under the step of its first row."""

    def __init__(self, chunking: Chunking) -> None:
        self._ensemble = chunking.ensemble
        default_interval = MAX_HORIZON if chunking.ensemble is None else 1
        self._interval = chunking.replan_after or default_interval
        self._chunks: list[tuple[int, Array]] = []
        self.step = self._due_at = 0

    @property
    def remaining(self) -> int:
        """How many steps, from this one on, have a row."""
        if not self._chunks:
            return 0
        first, rows = self._chunks[-1]
        return first + len(rows) - self.step

    @property
    def due(self) -> bool:
        return self.remaining <= 0 or self.step >= self._due_at

    def add(self, rows: Array, skip: int = 0, whole: bool = False) -> None:
        """`skip` of the rows are in the past. With `whole`, all the others are played."""
        if self._ensemble is None:
            self._chunks.clear()
        self._chunks.append((self.step - skip, rows))
        self._due_at = self.step - skip + (len(rows) if whole else self._interval)

    def peek(self) -> Array:
        if self._ensemble is None:
            first, rows = self._chunks[0]
            return rows[self.step - first]  # type: ignore[no-any-return]
        self._chunks = [chunk for chunk in self._chunks if chunk[0] + len(chunk[1]) > self.step]
        weights = np.exp(-self._ensemble * np.arange(len(self._chunks)))
        votes = np.array([rows[self.step - first] for first, rows in self._chunks])
        return weights.dot(votes) / weights.sum()  # type: ignore[no-any-return]

    def pop(self) -> Array:
        row = self.peek()
        self.step += 1
        return row


class Chunked(Option):
    """Plays the chunks of `option` one action per tick. Every run starts with an empty queue.

    In real time, `option.act` runs in a second thread, early enough that the next chunk is there
    when this one runs out.
    """

    def __init__(self, option: Option, chunking: Chunking) -> None:
        self._option = option
        self._chunking, self._noise_size, self._keeps_switches = chunking, 0, False
        if isinstance(option, ChunkModel):
            self._noise_size = option.noise_size
            if chunking == Chunking():
                self._chunking, self._keeps_switches = option.chunking, True
        self._planner: ThreadPoolExecutor | None = None
        self._pending: Future[Any] | None = None

    def prepare(self, spec: SkillSpec) -> None:
        self._option.prepare(spec)
        horizon = self._option.horizon or 0
        if not 1 <= horizon <= MAX_HORIZON:
            raise InputError(f"horizon must be from 1 to {MAX_HORIZON}, not {horizon}")
        if any(spec.action.whole) and self._chunking.ensemble is not None:
            raise InputError("discrete actions cannot be averaged; remove `ensemble`", ("chunks",))
        self._shape = horizon, len(spec.action.names)
        self._rate = spec.rate
        ranges = np.subtract(spec.action.high, spec.action.low)
        self._switch_sizes = np.where(ranges > 0, ranges, math.inf)

    def can_start(self, observation: Observation) -> bool:
        return self._option.can_start(observation)

    def start(self, observation: Observation, context: Context) -> None:
        if self._pending is not None:
            self._pending.exception()  # The last run must be over before state is reset.
        self._pending = None
        self._queue = _Queue(self._chunking.at_rate(self._rate))
        self._lead = self._asked_at = 0
        self._ahead = context.episode.realtime and self._shape[0] > 1
        self._noise = _Noise(self._noise_size, context) if self._noise_size else None
        self._option.start(observation, context)

    def termination(self, observation: Observation) -> float:
        own = self._option.termination(observation)
        if not 0 <= own < 1:
            return own
        if self._ahead:
            self._plan_ahead(observation)
        elif self._queue.due:
            self._enqueue(self._plan(observation))
        # An average of ones can exceed one by a rounding error.
        return max(own, min(float(self._queue.peek()[-1]), 1.0))

    def act(self, observation: Observation) -> Array:
        return self._queue.pop()[:-1]

    def outcome(self, observation: Observation) -> Outcome:
        return self._option.outcome(observation)

    def progress(self, observation: Observation) -> float | None:
        return self._option.progress(observation)

    def stop(self) -> None:
        if self._planner is None or self._pending is None or self._pending.done():
            self._option.stop()
        else:  # The clean-up must follow the `act` under way, and the hand-over must not wait.
            self._pending = self._planner.submit(self._option.stop)

    def _plan(self, observation: Observation) -> Array:
        """One row per step: the action, then the probability of stopping before it."""
        began = time.monotonic()
        if self._noise is not None:
            observation = {**observation, NOISE_KEY: self._noise.at(self._queue.step)}
        planned = self._option.act(observation)
        actions, termination = planned if isinstance(planned, Chunk) else (planned, 0.0)
        if np.shape(actions) != self._shape:
            raise InputError(f"its chunk has shape {np.shape(actions)}, not {self._shape}")
        rows = np.empty((self._shape[0], self._shape[1] + 1))
        rows[:, :-1], rows[:, -1] = actions, termination
        if not math.isfinite(rows.sum()):
            raise InputError("its chunk holds NaN or infinity")
        # The ticks that planning takes, and one to spare.
        self._lead = math.ceil((time.monotonic() - began) * self._rate) + 1
        return rows

    def _enqueue(self, rows: Array, skip: int = 0) -> None:
        """A chunk in which an action switches from bound to bound is played to its end.

        A clone of a person plans to let go soon. Planning again, it would put that off for ever,
        or close the gripper again before it had been seen to open.
        """
        switches = np.isclose(np.abs(np.diff(rows[:, :-1], axis=0)), self._switch_sizes).any()
        self._queue.add(rows, skip, whole=self._keeps_switches and bool(switches))

    def _plan_ahead(self, observation: Observation) -> None:
        queue = self._queue
        if self._pending is not None and (self._pending.done() or queue.remaining <= 0):
            pending, self._pending = self._pending, None
            rows = pending.result()
            # Skip the rows whose time has passed, but keep enough to bridge the next wait.
            self._enqueue(rows, max(0, min(queue.step - self._asked_at, len(rows) - self._lead)))
        if queue.remaining <= 0:
            self._enqueue(self._plan(observation))
        elif self._pending is None and (queue.due or queue.remaining <= self._lead):
            self._planner = self._planner or ThreadPoolExecutor(1, "planner")
            self._pending, self._asked_at = (
                self._planner.submit(self._plan, observation),
                queue.step,
            )


class ChunkedPolicy:
    """Turns a policy that returns chunks into one that returns a single action per environment.

    Args:
        policy: Maps observations `[n, ...]` to chunks `[n, horizon, action size]`. It is given
            only the environments whose queue is due.
    """

    def __init__(
        self, policy: Callable[[Array], ArrayLike], chunking: Chunking | None = None
    ) -> None:
        self._policy = policy
        self._chunking = chunking or Chunking()
        if self._chunking.replan_seconds is not None:
            raise InputError("a ChunkedPolicy knows no rate; give `replan_after`, in actions")
        self._queues: list[_Queue] = []

    def __call__(self, observations: ArrayLike, ended: ArrayLike = False) -> Array:
        """One action per row of `observations`.

        Args:
            ended: For each environment, whether its last step ended an episode. That empties its
                queue, and only its own.
        """
        batch = np.asarray(observations)
        if len(self._queues) != len(batch):
            self._queues = [_Queue(self._chunking) for _ in batch]
        for index in np.flatnonzero(np.broadcast_to(ended, len(batch))).tolist():
            self._queues[index] = _Queue(self._chunking)
        due = [index for index, queue in enumerate(self._queues) if queue.due]
        if due:
            chunks = np.array(self._policy(batch[due]), dtype=np.float64)
            if chunks.ndim != 3 or len(chunks) != len(due) or chunks.shape[1] == 0:
                raise InputError(
                    f"the policy returned shape {chunks.shape} for {len(due)} observations; "
                    f"it must return ({len(due)}, horizon, action size)"
                )
            for index, rows in zip(due, chunks, strict=True):
                self._queues[index].add(rows)
        return np.array([queue.pop() for queue in self._queues])
