"""What the page needs of Airflow's database: a DAG's state, a new run, and connections."""

from dataclasses import dataclass
from datetime import date

from airflow.api.common.trigger_dag import trigger_dag
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.models import Connection, DagModel, DagRun, TaskInstance
from airflow.sdk.exceptions import AirflowNotFoundException
from airflow.utils.session import create_session
from airflow.utils.state import DagRunState, TaskInstanceState
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy import func, select

from lakemint import connections
from lakemint.errors import UsageError


@dataclass(frozen=True)
class DagState:
    is_known: bool
    is_paused: bool
    active_runs: int


def dag_state(dag_id: str) -> DagState:
    is_active = DagRun.state.in_([DagRunState.QUEUED, DagRunState.RUNNING])
    with create_session() as session:
        is_paused = session.scalar(select(DagModel.is_paused).where(DagModel.dag_id == dag_id, ~DagModel.is_stale))
        runs = session.scalar(select(func.count()).select_from(DagRun).where(DagRun.dag_id == dag_id, is_active))
    return DagState(is_paused is not None, bool(is_paused), runs or 0)


def is_sensor_waiting(dag_id: str) -> bool:
    """Such a sensor looks once more even if its time is up, so it will see an approval made before this answer."""
    waiting = select(TaskInstance.id).join(TaskInstance.dag_run).where(DagRun.state == DagRunState.RUNNING)
    waiting = waiting.where(
        TaskInstance.dag_id == dag_id,
        TaskInstance.task_id == "gate",
        TaskInstance.state == TaskInstanceState.UP_FOR_RESCHEDULE,
    )
    with create_session() as session:
        return session.scalar(waiting.limit(1)) is not None


def start_run(dag_id: str, day: date, user: BaseUser) -> str:
    """Returns the run's id."""
    if not dag_state(dag_id).is_known:
        raise UsageError(f"Airflow has no DAG {dag_id} to run. It may not be parsed yet: see the import errors.")
    with create_session() as session:
        run = trigger_dag(
            dag_id,
            triggered_by=DagRunTriggeredByType.UI,
            triggering_user_name=user.get_display_name(),
            conf={"date": day.isoformat()},
            session=session,
        )
        assert run
        return run.run_id


def let_run_finish(dag_id: str, run_id: str | None, finish_other_runs: bool) -> None:
    """Drains a paused DAG. That resumes every unfinished run, and stopping those may be why it was paused."""
    state = dag_state(dag_id)
    if state.is_paused and (finish_other_runs or state.active_runs == (1 if run_id else 0)):
        with create_session() as session:
            DagModel.start_drain(dag_id, session=session)


def find_connection(name: str) -> connections.Connection | None:
    try:
        found = Connection.get_connection_from_secrets(name)
    except AirflowNotFoundException:
        return None
    return connections.Connection.from_airflow(name, found)
