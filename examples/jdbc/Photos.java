import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Inserts 5,000 photos in a batch, and looks their rows up by key. Its argument is a JDBC URL. */
final class Photos {
    public static void main(String[] arguments) throws SQLException {
        try (Connection db = DriverManager.getConnection(arguments[0]);
                Statement statement = db.createStatement()) {
            statement.execute("CREATE EXTENSION IF NOT EXISTS pg_shardid");
            statement.execute("CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT next_id(5), body text NOT NULL)");
            List<Long> ids = insert(db, 5000);
            System.out.printf("photos: %d of %d keys select their own row%n", countOwnRows(db, ids), ids.size());
        }
    }

    private static List<Long> insert(Connection db, int count) throws SQLException {
        List<Long> ids = new ArrayList<>();
        try (PreparedStatement insert = db.prepareStatement("INSERT INTO photos (body) VALUES (?)", new String[] {"id"})) {
            for (int n = 0; n < count; n++) {
                insert.setString(1, "number " + n);
                insert.addBatch();
            }
            insert.executeBatch();
            ResultSet keys = insert.getGeneratedKeys();
            while (keys.next()) ids.add(keys.getLong("id"));
        }
        return ids;
    }

    private static int countOwnRows(Connection db, List<Long> ids) throws SQLException {
        String query = """
            SELECT count(*) FROM unnest(?) WITH ORDINALITY AS made (id, n) JOIN photos USING (id)
            WHERE body = 'number ' || n - 1""";
        try (PreparedStatement select = db.prepareStatement(query)) {
            select.setArray(1, db.createArrayOf("int8", ids.toArray()));
            ResultSet row = select.executeQuery();
            row.next();
            return row.getInt(1);
        }
    }
}
