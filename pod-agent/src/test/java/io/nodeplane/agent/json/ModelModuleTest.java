package io.nodeplane.agent.json;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import io.fabric8.kubernetes.api.model.ConfigMapList;
import io.fabric8.kubernetes.api.model.DeleteOptions;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.MicroTime;
import io.fabric8.kubernetes.api.model.NodeList;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodList;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.SecretList;
import io.fabric8.kubernetes.api.model.ServiceList;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.api.model.authentication.TokenRequest;
import io.fabric8.kubernetes.api.model.authentication.TokenReview;
import io.fabric8.kubernetes.api.model.authorization.v1.SubjectAccessReview;
import io.fabric8.kubernetes.api.model.certificates.v1.CertificateSigningRequest;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.api.model.node.v1.RuntimeClass;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.json.JsonMapper;

/** A static pod's UID is a hash of this JSON, so it must be Jackson's own to the byte. */
class ModelModuleTest {
    private static final JsonMapper STOCK = JsonMapper.shared();
    private static final JsonMapper NULL_IS_ABSENT = JsonMapper.builder()
            .changeDefaultNullHandling(_ -> JsonSetter.Value.forValueNulls(Nulls.SKIP))
            .build();

    private final Random random = new Random(1);

    @ParameterizedTest
    @ValueSource(
            classes = {
                PodList.class,
                NodeList.class,
                ServiceList.class,
                ConfigMapList.class,
                SecretList.class,
                Event.class,
                Lease.class,
                TokenRequest.class,
                TokenReview.class,
                SubjectAccessReview.class,
                CertificateSigningRequest.class,
                PersistentVolume.class,
                PersistentVolumeClaim.class,
                RuntimeClass.class,
                DeleteOptions.class,
                Status.class
            })
    void everyFieldIsReadAndWrittenAsJacksonWould(Class<?> type) throws IOException {
        assertThat(ModelLayout.of(type)).isPresent();
        for (int round = 0; round < 30; round++) {
            String json = STOCK.writeValueAsString(sample(type, round == 0 ? 0 : 0.2));
            Object expected = NULL_IS_ABSENT.readValue(json, type);

            assertThat(Json.read(json, type)).isEqualTo(expected);
            assertThat(Json.write(expected)).isEqualTo(STOCK.writeValueAsString(expected));
            assertThat(Json.copy(expected, type))
                    .isEqualTo(NULL_IS_ABSENT.treeToValue(STOCK.valueToTree(expected), type));
        }
    }

    @Test
    void thePodsOwnClassesAreBoundByTheirFields() {
        assertThat(List.of(Pod.class, PodSpec.class))
                .allMatch(type -> ModelLayout.of(type).isPresent());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "[]",
                "{\"spec\": 1}",
                "{\"spec\": {\"containers\": {}}}",
                "{\"spec\": {\"priority\": \"a\"}}",
                "{\"spec\": {"
            })
    void aWrongShapeIsRefused(String json) {
        assertThatThrownBy(() -> Json.read(json, Pod.class)).hasMessage("the JSON is not a valid Pod");
    }

    /** A value with unknown fields, of whose known ones this share is null, missing or empty. */
    private Object sample(Type type, double gaps) {
        if (type instanceof ParameterizedType generic) {
            Object element =
                    sample(Arrays.asList(generic.getActualTypeArguments()).getLast(), gaps);
            boolean empty = random.nextDouble() < gaps;
            return generic.getRawType() == List.class
                    ? (empty ? List.of() : List.of(element))
                    : (empty ? Map.of() : Map.of("key", element));
        }
        Object scalar = Map.<Type, Object>of(
                        String.class,
                        random.nextBoolean() ? "" : "text",
                        Boolean.class,
                        random.nextBoolean(),
                        Integer.class,
                        random.nextInt(2),
                        Long.class,
                        1L << 40,
                        Quantity.class,
                        "100Mi",
                        IntOrString.class,
                        random.nextBoolean() ? "http" : 80,
                        MicroTime.class,
                        "2026-01-02T03:04:05.678901Z",
                        ZonedDateTime.class,
                        "2026-01-02T03:04:05.678901Z")
                .get(type);
        if (scalar != null) {
            return scalar;
        }
        Map<String, Object> fields =
                new HashMap<>(Map.of("fromTheFuture", List.of(1, Collections.singletonMap("a", null))));
        for (Field field : ((Class<?>) type).getDeclaredFields()) {
            JsonProperty name = field.getAnnotation(JsonProperty.class);
            if (name != null && random.nextDouble() >= gaps) {
                fields.put(name.value(), random.nextDouble() < gaps ? null : sample(field.getGenericType(), gaps));
            }
        }
        return fields;
    }
}
