package io.nodeplane.iptables.driver;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.nodeplane.iptables.rule.Rule;
import java.util.List;

/** A hash and a count of a chain's rules, so that the driver can detect a change without keeping their text. */
record Fingerprint(long hash, int rules) {
    private static final long FNV_OFFSET = 0xcbf29ce484222325L;
    private static final long FNV_PRIME = 0x100000001b3L;

    static final Fingerprint EMPTY = new Fingerprint(FNV_OFFSET, 0);

    static Fingerprint of(List<Rule> rules) {
        Fingerprint fingerprint = EMPTY;
        for (Rule rule : rules) {
            fingerprint = fingerprint.plus(rule);
        }
        return fingerprint;
    }

    Fingerprint plus(Rule rule) {
        long next = hash;
        byte previous = 0;
        for (byte c : rule.text().getBytes(ISO_8859_1)) {
            // Some versions of the tools print two spaces where others print one.
            if (c != ' ' || previous != ' ') {
                next = (next ^ c) * FNV_PRIME;
            }
            previous = c;
        }
        return new Fingerprint((next ^ '\n') * FNV_PRIME, rules + 1);
    }
}
