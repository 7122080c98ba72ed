import { Column, DataSource, Entity, PrimaryColumn } from "typeorm";

@Entity("photos")
export class Photo {
  @PrimaryColumn("bigint", { default: () => "next_id((5))" })
  id!: string;

  @Column("text")
  body!: string;
}

// The driver takes the rest of the connection from the PG* variables.
export default new DataSource({ type: "postgres", entities: [Photo] });
