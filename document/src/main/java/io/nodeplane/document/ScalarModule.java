package io.nodeplane.document;

import java.util.Set;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.databind.BeanDescription;
import tools.jackson.databind.DeserializationConfig;
import tools.jackson.databind.DeserializationContext;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ValueDeserializer;
import tools.jackson.databind.deser.ValueDeserializerModifier;
import tools.jackson.databind.deser.std.DelegatingDeserializer;
import tools.jackson.databind.module.SimpleModule;

/**
 * Makes text and integer fields read YAML 1.1's scalars. The context's {@link JsonNode} attribute is the whole tree.
 */
final class ScalarModule extends SimpleModule {
    private static final Set<Class<?>> WHOLE_NUMBERS = Set.of(int.class, Integer.class, long.class, Long.class);

    ScalarModule() {
        setDeserializerModifier(new ValueDeserializerModifier() {
            @Override
            public ValueDeserializer<?> modifyDeserializer(
                    DeserializationConfig config, BeanDescription.Supplier bean, ValueDeserializer<?> usual) {
                if (bean.getBeanClass() == String.class) {
                    return new TextReader(usual);
                }
                return WHOLE_NUMBERS.contains(bean.getBeanClass()) ? new WholeNumberReader(usual) : usual;
            }
        });
    }

    private static final class TextReader extends DelegatingDeserializer {
        TextReader(ValueDeserializer<?> usual) {
            super(usual);
        }

        @Override
        public Object deserialize(JsonParser parser, DeserializationContext context) {
            return parser.hasToken(JsonToken.VALUE_NUMBER_INT)
                            && context.getAttribute(JsonNode.class) instanceof JsonNode tree
                            && tree.at(parser.streamReadContext().pathAsPointer()) instanceof SpelledInteger number
                    ? number.spelling
                    : super.deserialize(parser, context);
        }

        @Override
        protected ValueDeserializer<?> newDelegatingInstance(ValueDeserializer<?> usual) {
            return new TextReader(usual);
        }
    }

    private static final class WholeNumberReader extends DelegatingDeserializer {
        WholeNumberReader(ValueDeserializer<?> usual) {
            super(usual);
        }

        @Override
        public Object deserialize(JsonParser parser, DeserializationContext context) {
            if (parser.hasToken(JsonToken.VALUE_STRING)
                    && SpelledInteger.of(parser.getString()).isPresent()) {
                throw context.instantiationException(
                        handledType(),
                        new IllegalArgumentException("write " + parser.getString() + " without quotes, or in decimal"));
            }
            return super.deserialize(parser, context);
        }

        @Override
        protected ValueDeserializer<?> newDelegatingInstance(ValueDeserializer<?> usual) {
            return new WholeNumberReader(usual);
        }
    }
}
