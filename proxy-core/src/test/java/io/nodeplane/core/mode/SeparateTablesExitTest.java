package io.nodeplane.core.mode;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.core.net.IpPort;
import io.nodeplane.core.sync.ModeExit;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SeparateTablesExitTest {
    private boolean rulesExist = true;

    private final ModeExit exit = new SeparateTablesExit() {
        @Override
        protected boolean rulesExist() {
            return rulesExist;
        }

        @Override
        protected Set<IpPort> remove(boolean draining) {
            rulesExist = false;
            return Set.of();
        }
    };

    @Test
    void leftoversGoWhenWeTakeOver() {
        assertThat(exit.hasReappeared()).isFalse();

        exit.replaced(true, false);

        assertThat(rulesExist).isFalse();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRepairLeavesTheRulesOfAProxyThatHasStartedSince(boolean draining) {
        exit.replaced(true, draining);
        rulesExist = true;

        exit.replaced(false, false);

        assertThat(exit.hasReappeared()).isTrue();
        exit.replaced(true, false);
        assertThat(rulesExist).isFalse();
    }
}
