"""The live page of the local runtime. It has a thread of its own, for which no tick waits."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

from skill_nodes.errors import FaultError, describe
from skill_nodes.options.context import Episode
from skill_nodes.options.interventions import HALTED
from skill_nodes.options.outcome import Outcome
from skill_nodes.options.phase import Phase
from skill_nodes.options.result import EpisodeResult
from skill_nodes.options.skill import Skill
from skill_nodes.options.spec import Observation
from skill_nodes.runtime.job import Job, JobRunner
from skill_nodes.runtime.pacing import Pacer
from skill_nodes.runtime.state import FRAME_PERIOD, HURRIED_FRAME_PERIOD, Scene, SkillStatus
from skill_nodes.runtime.take_over import Takeable, can_take_over
from skill_nodes.runtime.watched import Watched
from skill_nodes.viewing.page import Page
from skill_nodes.viewing.server import LOCALHOST, web_server


class LiveView:
    """Makes `runner` obey `page`, and keeps `page` informed."""

    def __init__(self, page: Page, runner: JobRunner) -> None:
        self._page = page
        self._world = runner.world
        self._skills = runner.procedure.skills
        self._takeable: dict[str, Takeable] = {}
        self._pacer = Pacer(runner.world.spec.rate)
        self._frame_due, self._hurried = 0.0, False
        self._failure: Exception | None = None
        runner.wrap(lambda root: Watched(root.replace_leaves(cache(self._offer)), self._watch))

    def take_request(self, result: EpisodeResult) -> str:
        """The button that ended the episode, if any."""
        self._page.show_result(result)
        button = ""
        while result.interrupted and self._page.requests:
            button = self._page.requests.popleft().button
        return button

    def keep_fresh(self, closing: threading.Event) -> None:
        try:
            while not (closing.wait(FRAME_PERIOD) or self._page.finished):
                self._page.refresh()
        except Exception as error:  # Otherwise a paused run would wait for ever.
            self._failure = error

    def _offer(self, skill: Phase) -> Phase:
        if not (isinstance(skill, Skill) and can_take_over(skill, self._world.spec)):
            return skill
        self._takeable[skill.name] = Takeable(skill, self._world.spec, lambda: self._page.hand)
        return self._takeable[skill.name]

    def _watch(self, episode: Episode, observation: Observation, ended: bool) -> Outcome | None:
        if self._hurried and not ended and time.monotonic() < self._frame_due:
            return None
        page, pacer = self._page, self._pacer
        while True:
            now = time.monotonic()
            if now >= self._frame_due or ended:
                self._tell(episode, observation)
                pacer.follow(pace := page.pace)
                self._hurried = math.isinf(pace.speed)
                self._frame_due = now + (HURRIED_FRAME_PERIOD if self._hurried else FRAME_PERIOD)
                if ended or page.requests:
                    return None if ended else HALTED
            if not (delay := pacer.delay(now)):
                pacer.ticked(now)
                return None
            time.sleep(min(delay, FRAME_PERIOD))

    def _tell(self, episode: Episode, observation: Observation) -> None:
        if self._failure:
            raise FaultError(f"the page failed: {describe(self._failure)}") from self._failure
        self._page.show_scene(Scene.of(self._world, episode.tick, observation))
        outcomes = {run.name: run.outcome for run in episode.runs}
        for name, skill in self._skills.items():
            takeable = self._takeable.get(name)
            running = (takeable.driver if takeable else skill).running
            if running or name in outcomes:
                outcome = None if running else outcomes[name]
                status = takeable.status if takeable else partial(SkillStatus.of, skill, episode)
                self._page.show_skill(status(outcome))


@contextmanager
def live_view(job: Job, runner: JobRunner, port: int) -> Iterator[LiveView]:
    runner.world.reset(0)
    title = job.procedure if isinstance(job.procedure, str) else "procedure"
    with web_server(title, LOCALHOST, port) as server:
        page = Page(server, runner.procedure, runner.world, realtime=job.realtime, serving=False)
        view, closing = LiveView(page, runner), threading.Event()
        thread = threading.Thread(target=view.keep_fresh, args=[closing], name="page", daemon=True)
        thread.start()
        print(f"The live page is at {server.url}", file=sys.stderr, flush=True)
        try:
            yield view
            page.show_end()
            thread.join()
        finally:
            closing.set()
            thread.join()
