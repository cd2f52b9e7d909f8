"""A toy platform: tasks go into a folder as JSON files, and answers come back from another."""

import json
from datetime import datetime

from empdata.annotate import intake
from empdata.annotate.platforms.base import Platform
from empdata.corpora.store import remotes
from empdata.schemas.outcome import Outcome


class Folder(Platform):
    name = "folder"

    def push(self, work, options):
        outbox = self.store.folder / "outbox"
        new = [task for task in work.unfinished if not (outbox / f"{task.item_id}.json").exists()]
        if options.dry_run:
            return Outcome({"pushed": 0, "would_push": len(new), "dry_run": True}, work.notes)
        with self.store.write() as db:
            known = remotes.of_target(db, self.name)
            remote = known[0] if known else remotes.add(db, self.name, str(outbox), work.protocol)
            remotes.save_assignments(db, remote, [task.sent_as() for task in new])
        outbox.mkdir(exist_ok=True)
        for task in new:
            (outbox / f"{task.item_id}.json").write_text(json.dumps(task.leads))
        return Outcome({"pushed": len(new)}, work.notes)

    def pull(self, files=()):
        submissions = []
        for path in sorted(self.store.folder.glob("answers/*/*.json")):
            item, account, answers = path.stem, path.parent.name, json.loads(path.read_text())
            written = datetime.fromtimestamp(path.stat().st_mtime)
            submissions.append(intake.Submission(f"{account}/{item}", item, account, answers, None, written))
        with self.store.write() as db:
            (remote,) = remotes.of_target(db, self.name)
            return intake.take(db, remote, submissions, lambda item: self.config.ratings.per_item)
