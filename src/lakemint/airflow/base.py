"""What every task has: its pipeline, a link to the page, retries for transient faults only, and alerts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from airflow.sdk import BaseOperator, BaseOperatorLink, Connection, Context
from airflow.sdk.exceptions import (
    AirflowFailException,
    AirflowNotFoundException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTimeout,
    TaskDeferralTimeout,
)

from lakemint import alerts, connections
from lakemint.airflow import settings
from lakemint.airflow.dates import Trigger
from lakemint.airflow.outline import Outline
from lakemint.errors import LakemintError, TransientError, describe_error, printable
from lakemint.links import page_url
from lakemint.tuning import tune_process

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey

    from lakemint.workspace import Workspace


class PageLink(BaseOperatorLink):
    name = "lakemint"

    def get_link(self, operator: BaseOperator, *, ti_key: "TaskInstanceKey") -> str:
        """Airflow asks on the worker, when the task has run."""
        assert isinstance(operator, PipelineTask)
        return page_url(settings.base_url(), operator.outline.pipeline.name, operator.day)


class PipelineTask(BaseOperator):
    """Imports its work when it runs, so that parsing stays light."""

    operator_extra_links: tuple[BaseOperatorLink, ...] = (PageLink(),)

    def __init__(self, *, outline: Outline, **kwargs: Any) -> None:
        super().__init__(on_failure_callback=self.announce_failure, **kwargs)
        self.outline = outline
        self.day: date | None = None

    def load_date(self, context: Context) -> date | None:
        return trigger_of(context).load_date(self.outline.pipeline)

    def pre_execute(self, context: Any) -> None:
        tune_process()
        use_airflow_connections()
        self.day = self.load_date(context)

    @contextmanager
    def workspace(self) -> "Iterator[Workspace]":
        """Lets Airflow retry only what a retry may cure."""
        from lakemint.retries import is_transient
        from lakemint.validation import open_workspace

        try:
            with open_workspace(self.outline.folder) as workspace:
                yield workspace
        except (AirflowSkipException, AirflowRescheduleException):
            raise
        except Exception as error:
            kind = TransientError if is_transient(error) else AirflowFailException
            failure = kind(printable(describe_error(error), keep_lines=True))
            if os.environ.get("LAKEMINT_TRACEBACK"):
                raise failure from error
            try:
                raise failure from None
            finally:
                failure.__context__ = None  # the original error may quote personal values

    def announce_success(self, workspace: "Workspace") -> None:
        alerts.announce_success(workspace, task=self.task_id, base_url=settings.base_url())

    def announce_failure(self, context: Context) -> None:
        """Airflow calls this after the last try: in the DAG processor, if the task's process is gone."""
        if not self.outline.pipeline.alerts:
            return
        run = quote(context["run_id"], safe="")
        log_url = f"{settings.base_url().rstrip('/')}/dags/{self.dag_id}/runs/{run}/tasks/{self.task_id}"
        use_airflow_connections()
        workspace = None
        with suppress(Exception):  # the definitions or the lake may be the trouble
            from lakemint.validation import open_workspace

            workspace = open_workspace(self.outline.folder)
        alerts.announce_failure(
            workspace,
            self.outline.pipeline,
            task=self.task_id,
            day=self.load_date(context),
            message=self._cause(context.get("exception")),
            base_url=settings.base_url(),
            log_url=log_url,
            folder=self.outline.folder,
        )

    def _cause(self, error: BaseException | str | None) -> str:
        if isinstance(error, AirflowTaskTimeout) or any(
            isinstance(it, TaskDeferralTimeout) for it in (error, getattr(error, "__cause__", None))
        ):
            return f"The task timed out after {self.execution_timeout}. If it needs longer, raise `task_timeout`."
        if isinstance(error, AirflowSensorTimeout):
            return "The gate is still closed, and the sensor has stopped waiting."
        if isinstance(error, AirflowFailException | LakemintError):
            return str(error)
        if isinstance(error, Exception):
            return describe_error(error)
        return "The task was killed, or its worker was lost. Check the worker and its memory."


class AllSucceeded(BaseOperator):
    """Airflow judges a run by its last tasks alone. This one follows every other, so no failure ends green."""

    inherits_from_empty_operator = True  # the scheduler then starts no process for it

    def execute(self, context: Context) -> None:
        pass


def announce_killed_tasks(context: Context) -> None:
    """For a run that has failed. Airflow calls no callback of a task whose last try dies of a signal."""
    if trigger_of(context).is_test:
        return
    dag, run_id, last = context["dag"], context["run_id"], context["ti"]
    for task_id, state in last.get_task_states(dag.dag_id, run_ids=[run_id])[run_id].items():
        task = dag.task_dict.get(task_id)
        # A process that lives to run its callback has stored its link just before.
        if (
            state == "failed"
            and isinstance(task, PipelineTask)
            and not last.xcom_pull(task_id, key=PageLink().xcom_key)
        ):
            task.announce_failure(context)


def trigger_of(context: Context) -> Trigger:
    run = context["dag_run"]
    is_backfill = run.run_type == "backfill"
    # A backfill hands the same parameters to all its runs, and each must load its own date.
    chosen = None if is_backfill else (run.conf or {}).get("date")
    return Trigger(
        moment=run.logical_date or run.run_after,
        chosen_date=date.fromisoformat(chosen) if chosen else None,
        is_backfill=is_backfill,
        is_test=run.triggering_user_name == "dag_test",  # the only mark of `airflow dags test` that reaches a task
    )


def use_airflow_connections() -> None:
    if _find_connection not in connections.finders:
        connections.finders.append(_find_connection)


def _find_connection(name: str) -> connections.Connection | None:
    try:
        found = Connection.get(name)
    except AirflowNotFoundException:
        return None
    return connections.Connection.from_airflow(name, found)
