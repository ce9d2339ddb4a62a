package org.cgwarden.record.database;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Properties;
import java.util.SimpleTimeZone;
import java.util.TimeZone;
import java.util.concurrent.atomic.AtomicLong;
import org.cgwarden.config.Settings;
import org.cgwarden.model.FileFaults;
import org.cgwarden.model.Text;
import org.cgwarden.model.host.Inode;

/** One connection to PostgreSQL. The first statement begins a transaction. The driver is loaded only on connecting. */
final class Database implements AutoCloseable {
    static final int VERSION = 1;

    private static final int OTHERS_RIGHTS = 077;
    private static final int LONGEST_PASSWORD = 4096;
    private static final int MILLIS_TO_CLOSE = 1000;

    /** A fetch takes few rows, since one record may take 128 KiB. */
    static final int ROWS_A_FETCH = 50;

    private final Connection connection;
    private final Patience patience;
    private boolean inTransaction;

    /** In seconds: how long it may take to log in, to get a lock, and to run one statement. */
    enum Patience {
        /** Owners get short timeouts, because their queries share a few threads. */
        OWNER(3, 3, 10),
        ROOT(3, 10, 300),
        NODE(10, 10, 20),
        ADMIN(10, 60, 600);

        private final int login;
        private final int lock;
        private final int statement;

        Patience(int login, int lock, int statement) {
            this.login = login;
            this.lock = lock;
            this.statement = statement;
        }
    }

    /**
     * The driver sends the name of the JVM's default zone when it logs in, and has no option to send another. A server
     * that does not know the name refuses the login. With this class as the default zone, the driver sees UTC, while
     * java.time still sees the node's own zone.
     */
    private static final class UtcByName extends SimpleTimeZone {
        private static final long serialVersionUID = 1;

        private final ZoneId local = ZoneId.systemDefault();

        UtcByName() {
            super(0, "UTC");
        }

        @Override
        public ZoneId toZoneId() {
            return local;
        }
    }

    interface RowVisitor {
        void visit(ResultSet row) throws SQLException;
    }

    private Database(Connection connection, Patience patience) {
        this.connection = connection;
        this.patience = patience;
    }

    /** Fails unless the schema is this release's. */
    static Database open(Settings.Database settings, Patience patience) throws SQLException {
        Database database = connect(settings, patience);
        try {
            database.requireVersion(database.version());
            return database;
        } catch (SQLException e) {
            database.close();
            throw e;
        }
    }

    static Database connect(Settings.Database settings, Patience patience) throws SQLException {
        Properties properties = new Properties();
        if (settings.user() != null) {
            properties.setProperty("user", settings.user());
        }
        if (settings.passwordFile() != null) {
            properties.setProperty("password", password(settings.passwordFile()));
        }
        properties.setProperty("ApplicationName", "cgwarden");
        properties.setProperty("assumeMinServerVersion", "12");
        properties.setProperty("connectTimeout", Integer.toString(patience.login));
        properties.setProperty("loginTimeout", Integer.toString(patience.login));
        properties.setProperty("socketTimeout", Integer.toString(patience.statement + 2));
        // No state outlives a transaction, so a pooler may stand in between.
        properties.setProperty("prepareThreshold", "0");

        TimeZone.setDefault(new UtcByName());
        Database database = new Database(DriverManager.getConnection(settings.url(), properties), patience);
        try {
            database.connection.setAutoCommit(false);
            return database;
        } catch (SQLException e) {
            database.close();
            throw e;
        }
    }

    private static String password(Path file) throws SQLException {
        try {
            Inode found = Inode.of(file.toRealPath());
            if (!Files.isRegularFile(file) || !found.isGuarded() || (found.mode() & OTHERS_RIGHTS) != 0) {
                throw new SQLException(
                        "the password in " + file + " is not root's alone: make it a file of root's with mode 600");
            }
            try (InputStream in = Files.newInputStream(file)) {
                return new String(in.readNBytes(LONGEST_PASSWORD), UTF_8)
                        .replaceFirst("^\uFEFF", "")
                        .lines()
                        .findFirst()
                        .orElse("");
            }
        } catch (IOException e) {
            throw new SQLException("cannot read the password in " + file + ": " + FileFaults.cause(e), e);
        }
    }

    private void begin() throws SQLException {
        if (!inTransaction) {
            inTransaction = true;
            script("SET LOCAL jit = off; SET LOCAL lock_timeout = '" + patience.lock
                    + "s'; SET LOCAL statement_timeout = '" + patience.statement
                    + "s'; SET LOCAL idle_in_transaction_session_timeout = '10min'");
        }
    }

    /** The schema's version, or zero if there is no schema. */
    int version() throws SQLException {
        return number("SELECT count(to_regclass('cgwarden.meta'))") == 0
                ? 0
                : (int) number("SELECT version FROM cgwarden.meta");
    }

    void requireVersion(int found) throws SQLException {
        if (found == 0) {
            throw new SQLException("it has no schema yet: run cgwarden database init");
        }
        if (found != VERSION) {
            throw new SQLException("its schema is version " + found + ", and this release knows " + VERSION
                    + ": upgrade cgwarden here");
        }
    }

    void script(String sql) throws SQLException {
        begin();
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    /** Returns how many rows changed. */
    @CanIgnoreReturnValue
    long update(String sql, Object... values) throws SQLException {
        begin();
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, List.of(values));
            return statement.executeLargeUpdate();
        }
    }

    /** The first value of the first row, or zero. */
    long number(String sql, Object... values) throws SQLException {
        AtomicLong found = new AtomicLong();
        query(sql, List.of(values), row -> found.set(row.getLong(1)));
        return found.get();
    }

    /** Fetches all rows at once, so use it only for few rows. The server may then use several CPUs. */
    void query(String sql, List<?> values, RowVisitor visitor) throws SQLException {
        fetch(0, sql, values, visitor);
    }

    void stream(String sql, List<?> values, RowVisitor visitor) throws SQLException {
        fetch(ROWS_A_FETCH, sql, values, visitor);
    }

    private void fetch(int rows, String sql, List<?> values, RowVisitor visitor) throws SQLException {
        begin();
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, values);
            statement.setFetchSize(rows);
            try (ResultSet row = statement.executeQuery()) {
                while (row.next()) {
                    visitor.visit(row);
                }
            }
        }
    }

    private void bind(PreparedStatement statement, List<?> values) throws SQLException {
        int index = 1;
        for (Object value : values) {
            if (value instanceof String[] texts) {
                statement.setArray(index++, connection.createArrayOf("text", texts));
            } else if (value instanceof Instant time) {
                statement.setObject(index++, time.truncatedTo(ChronoUnit.MICROS).atOffset(ZoneOffset.UTC));
            } else {
                statement.setObject(index++, value);
            }
        }
    }

    void commit() throws SQLException {
        inTransaction = false;
        connection.commit();
    }

    void rollback() throws SQLException {
        inTransaction = false;
        connection.rollback();
    }

    /** Rolls back first: a pooler would discard its connection to the server if a client left within a transaction. */
    @Override
    public void close() {
        try (connection) {
            connection.setNetworkTimeout(Runnable::run, MILLIS_TO_CLOSE);
            rollback();
        } catch (SQLException alreadyBroken) {
            // The server drops the transaction either way.
        }
    }

    static String name(Settings.Database settings) {
        return "the database " + settings.url().replaceFirst("\\?.*", "");
    }

    /** The first line of the failure's message. The server's further lines may quote a record. */
    static String cause(SQLException failure) {
        Throwable root = Throwables.getRootCause(failure);
        if (root instanceof UnknownHostException) {
            return "its host's name is unknown";
        }
        if (isSilence(failure)) {
            return "it does not answer";
        }
        return Text.printable(String.valueOf(failure.getMessage())
                .replaceFirst("(?s)\n.*", "")
                .replaceFirst("^(ERROR|FATAL): ", "")
                .replaceFirst("\\.( Check that the hostname.*)?$", ""));
    }

    /**
     * Whether the server or a lock timed out, so that the next query would time out too. A slow query does not count.
     */
    static boolean isSilence(SQLException failure) {
        return Throwables.getRootCause(failure) instanceof SocketTimeoutException
                || "55P03".equals(failure.getSQLState())
                || ("08001".equals(failure.getSQLState())
                        && String.valueOf(failure.getMessage()).contains("timed out"));
    }
}
