from alembic import context

from models import Base, engine

with engine.begin() as connection:
    context.configure(connection, target_metadata=Base.metadata, compare_server_default=True)
    context.run_migrations()
