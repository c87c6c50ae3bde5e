package io.nodeplane.cri.device;

import static io.nodeplane.cri.allocation.TestMachines.set;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodeplane.agent.resource.CpuSet;
import io.nodeplane.cri.allocation.TopologyHint;
import io.nodeplane.cri.proto.Plugins;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The devices a and b are on NUMA node 0, and c and d on node 1. */
class DeviceChoiceTest {
    private static final List<Device> ALL = List.of(device("a", 0), device("b", 0), device("c", 1), device("d", 1));

    @ParameterizedTest
    @CsvSource({
        "'', 2, , '', ab",
        "'', 2, , dc, dc",
        "'', 1, 0, db, b",
        "'', 3, 1, b, cdb",
        "d, 1, 0, a, d",
        "d, 2, , xa, da"
    })
    void reusableDevicesComeFirstThenTheNodesAndThenThePluginsWish(
            String reusable, int count, Integer node, String wish, String chosen) throws Exception {
        DeviceChoice choice = new DeviceChoice(
                "lab.test/gpu",
                ALL.stream().filter(each -> reusable.contains(each.id())).toList(),
                ALL.stream().filter(each -> !reusable.contains(each.id())).toList());

        assertThat(choice
                        .choose(
                                count,
                                Optional.ofNullable(node).map(CpuSet::of),
                                (_, _, _) -> List.of(wish.split("", -1)))
                        .stream()
                        .map(Device::id)
                        .collect(joining()))
                .isEqualTo(chosen);
    }

    @Test
    void twoNodesAreNotPreferredWhereOneCouldHoldTheRequest() {
        DeviceChoice choice = new DeviceChoice("lab.test/gpu", List.of(), ALL.subList(1, 3));

        assertThat(choice.hints(2, ALL, set("0-1"))).contains(List.of(new TopologyHint(set("0-1"), false)));
    }

    @Test
    void theCheckpointKeepsWhatThePluginHasAnsweredFor(@TempDir Path folder) throws IOException {
        Grant asked = new Grant(
                "uid",
                "main",
                "lab.test/gpu",
                List.of(device("a", 0), new Device("b", true, CpuSet.EMPTY), new Device("c", true, set("0-1"))),
                Optional.empty());
        Grant answered = asked.with(
                Plugins.Allocation.newBuilder().putVariables("A", "1").build());
        Map<String, List<String>> registered = Map.of("lab.test/gpu", List.of("a"));

        new DeviceCheckpoint(List.of(asked, answered), registered).write(folder.resolve("file"));

        assertThat(DeviceCheckpoint.read(folder.resolve("file")))
                .isEqualTo(new DeviceCheckpoint(List.of(answered), registered));
    }

    private static Device device(String id, int node) {
        return new Device(id, true, CpuSet.of(node));
    }
}
