import { PrismaPg } from "@prisma/adapter-pg";
import { newPhotos, report } from "../photos.js";
import { PrismaClient } from "./generated/client.js";

// The driver takes the connection from the PG* variables.
const prisma = new PrismaClient({ adapter: new PrismaPg({}) });
await prisma.$executeRaw`CREATE TABLE IF NOT EXISTS photos (id bigint PRIMARY KEY DEFAULT next_id(5), body text NOT NULL)`;

const inserted = await prisma.photo.createManyAndReturn({ data: newPhotos });
report(inserted, await prisma.photo.findMany());
await prisma.$disconnect();
