"""Inserts 5,000 objects of each model, and looks their rows up by key."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from models import Comment, Photo, engine


def insert_and_look_up(model: type[Photo] | type[Comment]) -> None:
    with Session(engine, expire_on_commit=False) as session:
        objects = [model(body=f"number {n}") for n in range(5000)]
        session.add_all(objects)
        session.commit()
        stored = {id: body for id, body in session.execute(select(model.id, model.body))}
    own = sum(stored[each.id] == each.body for each in objects)
    print(f"{model.__tablename__}: {own} of {len(objects)} keys select their own row")


insert_and_look_up(Photo)
insert_and_look_up(Comment)
