from sqlalchemy import BigInteger, create_engine, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

# An empty URL leaves the connection to the PG* variables.
engine = create_engine("postgresql+psycopg://")


class Base(DeclarativeBase):
    pass


class Photo(Base):
    """Declares the default, which is right for any mix of shards."""

    __tablename__ = "photos"

    # Spelled as PostgreSQL prints it, or Alembic reports a change on every run.
    id: Mapped[int] = mapped_column(
        BigInteger, primary_key=True, server_default=text("next_id((5)::bigint)")
    )
    body: Mapped[str]


class Comment(Base):
    """Leaves the default to the migration, so that inserts go in batches.

    SQLAlchemy pairs a batch with its keys by sorting them: use one shard a table.
    """

    __tablename__ = "comments"

    id: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    body: Mapped[str]
