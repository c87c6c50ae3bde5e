package io.nodeplane.informer;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VersionStoreTest {
    private final VersionStore<ConfigMap> store = new VersionStore<>(ConfigMap::new);

    @ParameterizedTest
    @CsvSource({"default, web", ", node-a"})
    void onlyTheNameAndTheVersionAreKept(String namespace, String name) {
        ObjectMeta identity = new ObjectMetaBuilder()
                .withNamespace(namespace)
                .withName(name)
                .withResourceVersion("7")
                .build();
        ConfigMap whole = new ConfigMapBuilder()
                .withMetadata(identity)
                .editMetadata()
                .addToLabels("a", "b")
                .endMetadata()
                .addToData("c", "d")
                .build();

        assertThat(store.put(store.getKey(whole), whole)).isNull();

        ConfigMap stub = new ConfigMapBuilder().withMetadata(identity).build();
        assertThat(store.values()).containsExactly(stub);
        assertThat(store.remove(store.getKey(stub))).isEqualTo(stub);
        assertThat(store.size()).isZero();
    }
}
