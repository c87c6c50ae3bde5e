package io.nodeplane.daemon.log;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.math.BigDecimal;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.logging.ConsoleHandler;
import java.util.logging.Formatter;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/** Sends slf4j's output to stderr, one line for each entry. */
public final class Logging {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("MMdd HH:mm:ss.SSSSSS").withZone(ZoneId.systemDefault());
    private static final int DEBUG_VERBOSITY = 2;
    private static final int LIBRARY_VERBOSITY = 6;

    /** The JDK holds loggers weakly, and would forget a level with its logger. */
    private static final Logger OURS = Logger.getLogger("io.nodeplane");

    private static final Logger API_CLIENT = Logger.getLogger("io.fabric8");

    @JsonInclude(JsonInclude.Include.NON_NULL)
    private record JsonEntry(
            BigDecimal ts,
            String level,
            String caller,
            String msg,
            @Nullable Integer v,
            @Nullable String err) {}

    private Logging() {}

    public static void configure(boolean json, int verbosity) {
        ConsoleHandler stderr = new ConsoleHandler();
        stderr.setLevel(Level.ALL);
        stderr.setFormatter(new Formatter() {
            @Override
            public String format(LogRecord entry) {
                return (json ? asJson(entry) : asText(entry)) + "\n";
            }
        });
        Logger root = Logger.getLogger("");
        Stream.of(root.getHandlers()).forEach(root::removeHandler);
        root.addHandler(stderr);
        root.setLevel(Level.WARNING);
        OURS.setLevel(verbosity >= DEBUG_VERBOSITY ? Level.FINE : Level.INFO);
        // The client logs every retry of an outage. We report each outage ourselves, once.
        API_CLIENT.setLevel(verbosity >= LIBRARY_VERBOSITY ? Level.FINE : Level.OFF);
    }

    /** Text from files and API objects must not be able to forge a line, or to steer a terminal. */
    public static String oneLine(String text) {
        return text.replace("\n", "\\n").replaceAll("\\p{Cc}", " ");
    }

    private static String asText(LogRecord entry) {
        String cause = entry.getThrown() == null ? "" : ": " + entry.getThrown();
        char severity = Character.toUpperCase(levelOf(entry).charAt(0));
        return (severity == 'D' ? 'I' : severity) + TIME.format(entry.getInstant()) + " " + callerOf(entry) + "] "
                + oneLine(entry.getMessage() + cause);
    }

    private static String asJson(LogRecord entry) {
        String level = levelOf(entry);
        Integer verbosity = level.equals("error") ? null : (Integer) (level.equals("debug") ? DEBUG_VERBOSITY : 0);
        return JsonMapper.shared()
                .writeValueAsString(new JsonEntry(
                        BigDecimal.valueOf(entry.getMillis()),
                        level,
                        callerOf(entry),
                        entry.getMessage(),
                        verbosity,
                        entry.getThrown() == null ? null : entry.getThrown().toString()));
    }

    private static String levelOf(LogRecord entry) {
        int level = entry.getLevel().intValue();
        if (level >= Level.WARNING.intValue()) {
            return level >= Level.SEVERE.intValue() ? "error" : "warning";
        }
        return level >= Level.INFO.intValue() ? "info" : "debug";
    }

    private static String callerOf(LogRecord entry) {
        String name = requireNonNullElse(entry.getLoggerName(), "");
        return name.substring(name.lastIndexOf('.') + 1);
    }
}
