"""SQLAlchemy alone, and under a stock environment of Alembic."""

from uuid import UUID, uuid4

import pytest
from conftest import Project
from sqlalchemy import BigInteger, FetchedValue, ForeignKey, create_engine, func, select, text
from sqlalchemy.exc import InvalidRequestError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from pg_shardid.sqlalchemy import id_column, install

URL = "postgresql+psycopg://"
KEY = "id: Mapped[int] = id_column(shard=5)"
SERIAL_KEY = "id: Mapped[int] = mapped_column(primary_key=True)"
MODELS = f"""
from sqlalchemy import ForeignKey, Integer
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
from pg_shardid.sqlalchemy import id_column

class Base(DeclarativeBase):
    pass

class Album(Base):
    __tablename__ = "Albums"
    {KEY}

class Photo(Base):
    __tablename__ = "photos"
    {KEY}
    album_id: Mapped[int] = mapped_column(ForeignKey(Album.id))
"""
INSERT = """WITH album AS (INSERT INTO "Albums" DEFAULT VALUES RETURNING id)
            INSERT INTO photos (album_id) SELECT id FROM album RETURNING """


@pytest.mark.parametrize("layout", [None, "js53"])
def test_a_flush_gives_each_object_its_own_key_with_any_mix_of_shards(
    project: Project, layout: str | None
) -> None:
    class Base(DeclarativeBase):
        pass

    class Keyed:
        id: Mapped[int] = id_column(shard=5, layout=layout)

    class Photo(Keyed, Base):
        __tablename__ = "photos"
        caption: Mapped[str]

    class Note(Base):
        __tablename__ = "notes"
        id: Mapped[int] = id_column("note_id", shard=6, layout=layout)
        photo_id: Mapped[int] = mapped_column(ForeignKey(Photo.id))

    engine = create_engine(URL)
    Base.metadata.create_all(engine)
    project.assert_has_the_edition_that_the_server_offers()
    with Session(engine) as session:
        session.add(first := Photo(caption="first"))
        session.flush()
        session.add(Note(photo_id=first.id))
        assert (
            session.scalar(select(func.id_shard(Photo.id) + func.id_shard(Note.id)).join(Note))
            == 11
        )
        assert (first.id < 2**53) == (layout == "js53")

        default = "next_id((random() * 7)::integer, shardid.layout())"
        session.execute(text(f"ALTER TABLE photos ALTER id SET DEFAULT {default}"))
        photos = [Photo(caption=str(n)) for n in range(5000)]
        session.add_all(photos)
        session.flush()
        stored = {id: caption for id, caption in session.execute(select(Photo.id, Photo.caption))}
        assert {photo.id: photo.caption for photo in [first, *photos]} == stored
    engine.dispose()


@pytest.mark.parametrize(
    "trigger", ["next_id_trigger('id', 'user_id', 7)", "next_id_parent_trigger('id', 'user_id', 0)"]
)
def test_a_key_that_a_trigger_fills_reaches_its_own_object_or_the_flush_is_refused(
    project: Project, trigger: str
) -> None:
    class Base(DeclarativeBase):
        pass

    class Owned:
        user_id: Mapped[int] = mapped_column(BigInteger)

    class Serial(Owned, Base):
        __tablename__ = "serials"
        id: Mapped[int] = mapped_column(BigInteger, primary_key=True)

    class Mistaken(Owned, Base):
        __tablename__ = "Mistaken"
        id: Mapped[int] = mapped_column(BigInteger, primary_key=True)

    class Post(Owned, Base):
        __tablename__ = "posts"
        id: Mapped[int] = mapped_column(
            BigInteger, primary_key=True, autoincrement=False, server_default=FetchedValue()
        )

    engine = create_engine(URL)
    with engine.begin() as connection:
        install(connection)
        Base.metadata.create_all(connection)
        for table in '"Mistaken"', "posts":
            connection.exec_driver_sql(
                f"""ALTER TABLE {table} ALTER id DROP DEFAULT;
                    CREATE TRIGGER assign_id BEFORE INSERT ON {table}
                        FOR EACH ROW EXECUTE FUNCTION {trigger}"""
            )
    users = [id for (id,) in project.rows("SELECT next_id(n % 7) FROM generate_series(1, 100) n")]
    with Session(engine) as session:
        for model in Serial, Post:
            objects = [model(user_id=user) for user in users]
            session.add_all(objects)
            session.flush()
            stored = {id: user for id, user in session.execute(select(model.id, model.user_id))}
            assert {each.id: each.user_id for each in objects} == stored
        session.execute(
            text(
                f"CREATE TRIGGER late BEFORE INSERT ON serials FOR EACH ROW EXECUTE FUNCTION {trigger}"
            )
        )
        with pytest.raises(InvalidRequestError, match=r"serials\.id"), session.begin_nested():
            session.add_all(Serial(user_id=user) for user in users)
        session.add_all(Mistaken(user_id=user) for user in users)
        with pytest.raises(InvalidRequestError, match=r"Mistaken\.id.*FetchedValue"):
            session.flush()
    engine.dispose()


@pytest.mark.parametrize(
    ("kind", "trigger"),
    [
        ("serial", "ON part FOR EACH ROW EXECUTE FUNCTION next_id_trigger('id', 'user_id', 7)"),
        ("serial", "ON posts FOR EACH ROW EXECUTE FUNCTION own()"),
        ("serial", "ON posts FOR EACH ROW EXECUTE FUNCTION some_rows()"),
        ("serial", "ON posts FOR EACH ROW EXECUTE FUNCTION selected()"),
        ("fetched", "ON posts FOR EACH ROW EXECUTE FUNCTION own()"),
        ("sentinel", "ON posts FOR EACH ROW EXECUTE FUNCTION own()"),
    ],
)
def test_any_trigger_that_makes_ids_stops_only_a_flush_that_sorts_them(
    kind: str, trigger: str, project: Project
) -> None:
    class Base(DeclarativeBase):
        pass

    class Post(Base):
        __tablename__ = "posts"
        id: Mapped[int] = mapped_column(
            BigInteger,
            primary_key=True,
            autoincrement=True,
            server_default=FetchedValue() if kind == "fetched" else None,
        )
        user_id: Mapped[int]
        mark: Mapped[UUID] = mapped_column(default=uuid4, insert_sentinel=kind == "sentinel")

    engine = create_engine(URL)
    with engine.begin() as connection:
        install(connection)
        connection.exec_driver_sql(
            f"""CREATE TABLE posts (id bigint, user_id int, mark uuid) PARTITION BY LIST (user_id);
                CREATE TABLE part PARTITION OF posts DEFAULT;
                CREATE FUNCTION own() RETURNS trigger LANGUAGE plpgsql
                    AS 'DECLARE id bigint := next_id(50 - NEW.user_id);
                        BEGIN NEW.id := id; RETURN NEW; END';
                CREATE FUNCTION selected() RETURNS trigger LANGUAGE plpgsql
                    AS 'BEGIN SELECT next_id(mod(NEW.user_id, 7)) INTO NEW.id; RETURN NEW; END';
                CREATE FUNCTION some_rows() RETURNS trigger LANGUAGE plpgsql
                    AS 'BEGIN IF NEW.user_id < 9 THEN NEW.id := next_id(5); END IF; RETURN NEW; END';
                CREATE TRIGGER assign_id BEFORE INSERT {trigger}"""
        )
    with Session(engine) as session:
        posts = [Post(user_id=user) for user in range(50)]
        session.add_all(posts)
        if kind == "serial":
            with pytest.raises(InvalidRequestError, match=r"posts\.id"):
                session.flush()
        else:
            stored = {id: user for id, user in session.execute(select(Post.id, Post.user_id))}
            assert {post.id: post.user_id for post in posts} == stored
    engine.dispose()


@pytest.fixture
def app(project: Project) -> Project:
    project.python("-m alembic init migrations")
    (project.path / "models.py").write_text(MODELS)
    project.edit("alembic.ini", "driver://user:pass@localhost/dbname", URL)
    metadata = "from models import Base\ntarget_metadata = Base.metadata"
    project.edit("migrations/env.py", "target_metadata = None", metadata)
    options = "connection=connection, include_schemas=True, compare_server_default=True"
    project.edit("migrations/env.py", "connection=connection", options)
    return project


def migrate(app: Project, name: str) -> None:
    app.python(f"-m alembic revision --autogenerate -m {name}")
    app.python("-m alembic upgrade head")
    assert "No new upgrade operations" in app.python("-m alembic check")


def test_autogenerate_installs_names_the_layout_and_then_finds_only_real_changes(
    app: Project,
) -> None:
    app.edit("models.py", "shard=5", "shard=5, layout='js53'")
    migrate(app, "first")
    app.assert_has_the_edition_that_the_server_offers()
    assert app.rows(INSERT + "id < 2 ^ 53, id_shard(id), id_shard(album_id)") == [(True, 5, 5)]

    app.edit("models.py", ", layout='js53'", "")
    app.edit("models.py", "shard=5)\n\nclass Photo", "shard=6)\n\nclass Photo")
    migrate(app, "second")
    assert app.rows(INSERT + "id_shard(id), id_shard(album_id)") == [(5, 6)]

    app.python("-m alembic downgrade base")
    app.db.execute("DROP TABLE alembic_version")
    script = app.python("-m alembic upgrade head --sql")
    app.db.execute(script[: script.rindex("COMMIT;") + len("COMMIT;")])
    assert app.rows(INSERT + "id_shard(id), id_shard(album_id)") == [(5, 6)]


def test_a_migration_stops_in_a_database_of_another_layout(app: Project) -> None:
    app.python("-m alembic revision --autogenerate -m first")
    app.db.execute(app.python("-m pg_shardid sql"))
    app.rows("SELECT shardid.use_layout('js53')")
    assert "allow_layout('instagram')" in app.python("-m alembic upgrade head", fails=True)
    assert app.rows("SELECT to_regclass('photos')") == [(None,)]


def test_autogenerate_converts_and_refuses_a_model_that_would_undo_it(app: Project) -> None:
    app.edit("models.py", KEY, SERIAL_KEY)
    migrate(app, "first")
    app.db.execute("CREATE VIEW pairs AS SELECT id, album_id FROM photos")
    app.rows(INSERT + "id")

    app.edit("models.py", SERIAL_KEY, KEY)
    app.python("-m alembic revision --autogenerate -m second")
    app.edit("migrations/versions/*second.py", "'Albums', 'id',", "'Albums', 'id', online=True,")
    app.python("-m alembic upgrade head")
    assert "No new upgrade operations" in app.python("-m alembic check")
    app.rows(INSERT + "id")
    shards = "SELECT id_shard(id), id_shard(album_id) FROM pairs ORDER BY id"
    assert app.rows(shards) == [(0, 0), (5, 5)]
    assert "cannot become serial" in app.python("-m alembic downgrade -1", fails=True)

    app.edit("models.py", "mapped_column(ForeignKey", "mapped_column(Integer, ForeignKey")
    assert "photos.album_id holds IDs" in app.python("-m alembic check", fails=True)
    app.edit("models.py", KEY, SERIAL_KEY)
    assert "takes it for a serial key" in app.python("-m alembic check", fails=True)


def test_an_alembic_without_plugins_does_not_autogenerate(app: Project) -> None:
    app.edit(
        "models.py", "class Base(", "import alembic\nalembic.__version__ = '1.17.2'\nclass Base("
    )
    assert "needs Alembic 1.18" in app.python("-m alembic revision --autogenerate", fails=True)


def test_a_shard_that_the_layout_lacks_is_refused() -> None:
    id_column(shard=31, layout="js53")
    for shard in -1, 32:
        with pytest.raises(ValueError, match="js53 has shards 0 to 31"):
            id_column(shard=shard, layout="js53")


def test_the_printed_sql_installs_and_can_run_again(project: Project) -> None:
    for arguments in "", "", "--full":
        project.db.execute(project.python(f"-m pg_shardid sql {arguments}"))
        assert project.rows("SELECT id_shard(next_id(5))") == [(5,)]
    project.assert_has_the_edition_that_the_server_offers()
    assert project.rows("SELECT count(*) FROM shardid.convert_risks('public')") == [(0,)]
