"""Store each logged change as an object with a kind of its own."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_KINDS = {
    "rate": "rating.set",
    "unrate": "rating.removed",
    "trust": "link.set",
    "untrust": "link.removed",
    "dismiss": "dismissal.set",
    "undismiss": "dismissal.removed",
    "withdraw": "item.withdrawn",
    "restore": "item.restored",
    "add_user": "user.named",
    "add_item": "item.named",
}


def upgrade() -> None:
    log, connection = (
        sa.table("trustrec_changes", sa.column("sequence"), sa.column("body")),
        op.get_bind(),
    )
    for sequence, body in connection.execute(log.select()).all():
        named = [{"kind": _KINDS[call], **row} for call, rows in json.loads(body) for row in rows]
        rewritten = log.update().values(body=json.dumps(named, ensure_ascii=False))
        connection.execute(rewritten.where(log.c.sequence == sequence))
