package io.nodeplane.bench.report;

/** A pair of bars for each row that sets us against upstream. The units differ, so each pair has its own scale. */
final class Chart {
    private static final int WIDTH = 960;
    private static final int MARGIN = 24;
    private static final int TOP = 100;
    private static final int ROW_HEIGHT = 44;
    private static final int BAR_LEFT = 390;
    private static final int LONGEST_BAR = 270;
    private static final String OURS = "#0969da";
    private static final String UPSTREAM = "#afb8c1";
    private static final String INK = "#1f2328";
    private static final String FAINT_INK = "#59636e";
    private static final String WARNING = "#bc4c00";

    private final StringBuilder shapes = new StringBuilder();

    private Chart() {}

    static String svg(Results results) {
        Chart chart = new Chart();
        chart.heading(results.setting());
        int y = TOP;
        for (Row row : Goals.rows(results)) {
            if (row.ours().isPresent()
                    && row.other().filter(other -> other.subject().upstream()).isPresent()) {
                chart.row(row, row.ours().get(), row.other().orElseThrow(), y);
                y += ROW_HEIGHT;
            }
        }
        return """
                <svg xmlns="http://www.w3.org/2000/svg" width="%1$s" height="%2$s" viewBox="0 0 %1$s %2$s" role="img" \
                font-family="Helvetica, Arial, sans-serif">
                <title>nodeplane beside kube-proxy and the kubelet</title>
                <rect width="%1$s" height="%2$s" fill="#ffffff"/>
                %3$s</svg>
                """.formatted(WIDTH, y + MARGIN / 2, chart.shapes);
    }

    private void heading(Results.Setting setting) {
        text(MARGIN, 36, 19, INK, "start", "nodeplane beside kube-proxy and the kubelet");
        text(
                MARGIN,
                58,
                13,
                FAINT_INK,
                "start",
                Goals.services(setting.services())
                        + " unless a row says otherwise. Shorter is better, and each pair has its own scale.");
        box(BAR_LEFT, 77, 12, 12, OURS);
        text(BAR_LEFT + 18, 88, 12, INK, "start", "nodeplane");
        box(BAR_LEFT + 100, 77, 12, 12, UPSTREAM);
        text(BAR_LEFT + 118, 88, 12, INK, "start", "upstream");
    }

    private void row(Row row, Figure ours, Figure upstream, int y) {
        box(MARGIN, y, WIDTH - 2 * MARGIN, 1, "#e6eaef");
        text(MARGIN, y + 27, 13, INK, "start", row.measure());
        double scale = Math.max(ours.value(), upstream.value());
        bar(ours, scale, y + 8, OURS);
        bar(upstream, scale, y + 24, UPSTREAM);
        boolean hasTarget = row.verdict() != Row.Verdict.NO_TARGET;
        text(WIDTH - MARGIN, y + (hasTarget ? 20 : 27), 13, INK, "end", row.ratio());
        if (hasTarget) {
            text(
                    WIDTH - MARGIN,
                    y + 35,
                    11,
                    row.verdict() == Row.Verdict.MET ? FAINT_INK : WARNING,
                    "end",
                    "target " + row.target().text() + ": " + row.verdict().text);
        }
    }

    private void bar(Figure figure, double scale, int y, String colour) {
        int length = (int) Math.max(2, Math.round(LONGEST_BAR * figure.value() / scale));
        box(BAR_LEFT, y, length, 13, colour);
        text(BAR_LEFT + length + 6, y + 11, 12, INK, "start", figure.text());
    }

    private void box(int x, int y, int width, int height, String colour) {
        shapes.append("<rect x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\" fill=\"%s\"/>\n"
                .formatted(x, y, width, height, colour));
    }

    private void text(int x, int y, int size, String colour, String anchor, String words) {
        shapes.append("<text x=\"%s\" y=\"%s\" font-size=\"%s\" fill=\"%s\" text-anchor=\"%s\">%s</text>\n"
                .formatted(
                        x, y, size, colour, anchor, words.replace("&", "&amp;").replace("<", "&lt;")));
    }
}
