"""Builds Waybill's lake every 15 minutes, and alerts if a build is not published in time.

For Airflow 3. Workers need `waybill` on their PATH, and WAYBILL_CONFIG in their environment.
"""

import os
from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.time_delta import TimeDeltaSensor
from airflow.sdk import DAG

DEADLINE = timedelta(minutes=float(os.environ.get("WAYBILL_LAKE_DEADLINE_MINUTES", "12")))

with DAG(
    "waybill_lake",
    doc_md=__doc__,
    schedule="*/15 * * * *",
    start_date=datetime(2024, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    default_args={"owner": "waybill", "retries": 2, "retry_delay": timedelta(minutes=1)},
):
    BashOperator(task_id="build", bash_command="waybill lake build")

    # Beside the build and not after it, so that a build that hangs is reported on time.
    TimeDeltaSensor(task_id="await_deadline", delta=DEADLINE, mode="reschedule") >> BashOperator(
        task_id="alert_if_late",
        bash_command="waybill lake deadline --since {{ dag_run.run_after.isoformat() }}",
        retries=0,
    )
