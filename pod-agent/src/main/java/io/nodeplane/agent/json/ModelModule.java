package io.nodeplane.agent.json;

import com.fasterxml.jackson.annotation.JsonFormat;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.DeserializationConfig;
import tools.jackson.databind.JavaType;
import tools.jackson.databind.SerializationConfig;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.ValueSerializer;
import tools.jackson.databind.deser.Deserializers;
import tools.jackson.databind.module.SimpleModule;
import tools.jackson.databind.ser.Serializers;

/**
 * Binds fabric8's generated classes by their fields, each class when the first object of it comes.
 *
 * <p>Jackson by itself prepares every class that a Pod could hold, and looks at their interfaces, which loads a builder and
 * its large superclass for each. The JSON is the same either way.
 */
final class ModelModule extends SimpleModule {
    @Override
    public void setupModule(SetupContext context) {
        context.addDeserializers(new Deserializers.Base() {
            @Override
            public @Nullable ValueDeserializer<?> findBeanDeserializer(
                    JavaType type, DeserializationConfig config, BeanDescription.Supplier bean) {
                return ModelLayout.of(type.getRawClass()).map(ModelReader::new).orElse(null);
            }

            @Override
            public boolean hasDeserializerFor(DeserializationConfig config, Class<?> type) {
                return ModelLayout.of(type).isPresent();
            }
        });
        context.addSerializers(new Serializers.Base() {
            @Override
            public @Nullable ValueSerializer<?> findSerializer(
                    SerializationConfig config, JavaType type, BeanDescription.Supplier bean, JsonFormat.Value format) {
                return ModelLayout.of(type.getRawClass()).map(ModelWriter::new).orElse(null);
            }
        });
    }
}
