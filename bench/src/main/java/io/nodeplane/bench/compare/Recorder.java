package io.nodeplane.bench.compare;

import io.nodeplane.bench.report.Figure;

/** Where a trial puts its results, each as soon as it is known. */
interface Recorder {
    void add(Figure figure);

    void note(String text);
}
