import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS pg_shardid")
    for table in ("photos", "comments"):
        op.create_table(
            table,
            sa.Column("id", sa.BigInteger, primary_key=True, server_default=sa.text("next_id(5)")),
            sa.Column("body", sa.String, nullable=False),
        )


def downgrade() -> None:
    op.drop_table("comments")
    op.drop_table("photos")
