"""Shows a run as it goes: its notes, and a progress bar with the time left."""

import time
from datetime import timedelta

from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn

from aerodet.api.display import console
from aerodet.platform.run import Activity, Run

LOG_LINE_SECONDS = 30


class Follower:
    def __init__(self, run: Run, from_start: bool = False) -> None:
        self.run = run
        self.bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[status]}", markup=False),
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=not console.is_terminal,
        )
        self._label = ""
        self._seen = set() if from_start else set(run.note_keys())
        self._logged_at = 0.0

    def refresh(self) -> None:
        for key in self.run.note_keys():
            if key not in self._seen:
                console.print((self.run.store.read(key) or b"").decode())
                self._seen.add(key)
        if activity := self.run.get(Activity):
            self._show(activity)

    def _show(self, activity: Activity) -> None:
        left = "" if activity.seconds_left is None else f"{timedelta(seconds=round(activity.seconds_left))} left"
        status = ", ".join(filter(None, [left, activity.detail]))
        if activity.label != self._label:
            self._label = activity.label
            for task in self.bar.task_ids:
                self.bar.remove_task(task)
            self.bar.add_task(activity.label, total=None, status=status)
        if activity.done is None:
            return
        self.bar.update(self.bar.task_ids[0], total=1, completed=activity.done, status=status)
        if self.bar.disable and time.monotonic() > self._logged_at + LOG_LINE_SECONDS:
            self._logged_at = time.monotonic()
            console.print(f"{activity.label}: {activity.done:.0%}, {status}")
