package io.nodeplane.bench.report;

/** What our figure must be beside another. Lower is better for every metric. */
sealed interface Target {
    /** The other figure is at least this many times ours. */
    record Better(double times, String word) implements Target {}

    /** Ours is at most this many times the other. */
    record Within(double times) implements Target {
        @Override
        public String word() {
            return "less";
        }
    }

    /** The row is only for information. */
    record None(String word) implements Target {}

    /** How a lower figure of ours is put, such as "sooner". */
    String word();

    default String text() {
        return switch (this) {
            case Better(double times, String word) -> Metric.number(times) + "× " + word;
            case Within(double times) -> times == 1 ? "no more" : "at most " + Metric.number(times) + "×";
            case None _ -> "";
        };
    }
}
