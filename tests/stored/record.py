"""Records a project as this release stores it: `python -m tests.stored.record NAME`.

It has a summary that was sent and one that is owed, and a held task with changes to catch up on.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.projects import Folder
from tests.servers import SmtpServer

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        project = Folder(Path(folder)).orders("replace_file")
        project.check(
            "weekdays", "assert isodow(current_date) <= 5", criticality="break", before="dw.orders"
        )
        project.write("sql/shop/finally/audit.sql", "select count(*) from task_runs")
        with SmtpServer() as server:
            project.environment |= server.environment
            project.deliver("orders_1", "1,1,open", "2,1,open")
            project.command("run", "--as-of", "2027-01-08")
        project.deliver("orders_2", "1,2,shipped", "2,2,cancelled")
        project.command("run", "--as-of", "2027-01-09", exit_code=3)
        (project.root / ".env").unlink()
        shutil.make_archive(str(Path(__file__).with_name(sys.argv[1])), "xztar", folder)
