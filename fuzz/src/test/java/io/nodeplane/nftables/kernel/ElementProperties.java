package io.nodeplane.nftables.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.api.FuzzedDataProvider;
import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.FrameProperties;
import io.nodeplane.netlink.Request;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.FieldType;
import io.nodeplane.nftables.rule.NftSet;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

public final class ElementProperties {
    private ElementProperties() {}

    /** An element comes back from its attributes, and any damage to them is read as a dump and as a notification. */
    public static void check(FuzzedDataProvider data) throws IOException {
        NftSet set = new NftSet(
                "s",
                types(data.consumeInt(1, 4), data),
                types(data.consumeInt(0, 2), data),
                data.pickValue(NftSet.Kind.values()));
        int[] words = Stream.concat(set.key().stream(), set.data().stream())
                .flatMapToInt(type -> IntStream.range(0, type.words()).map(_ -> type.decode(data.consumeInt())))
                .toArray();
        Element element = new Element(set, words);
        Request message = new Messages(IpFamily.IPV4, ProxyTable.NAME)
                .elements("", Messages.NFT_MSG_NEWSETELEM, 0, set, List.of(element));
        Attributes sent = new Messages(IpFamily.IPV4, ProxyTable.NAME)
                .elements("", 0, 0, set, List.of(element))
                .attributesAfter(Messages.NFGENMSG_SIZE);
        FrameProperties.decodesTo(
                element,
                message,
                reply -> {
                    ForeignEdits edits = new ForeignEdits(true);
                    TableMonitor.note(Messages.NFT_MSG_NEWSETELEM, reply, Map.of(IpFamily.IPV4, edits));
                    edits.keysIn(List.of(set))
                            .forEach(key -> assertThat(key.toString()).isNotEmpty());
                    Attributes attributes = Messages.attributesOf(reply);
                    var _ = attributes.include(sent);
                    Optional<Element> read = Optional.empty();
                    for (Attributes item : ElementCodec.listedIn(attributes)) {
                        var _ = ElementCodec.packets(set, item);
                        read = ElementCodec.read(set, item);
                    }
                    return read;
                },
                data);
    }

    /** A set's declaration is recognised as its own. */
    public static void checkDeclaration(FuzzedDataProvider data) throws IOException {
        NftSet set = new NftSet(
                "s",
                types(data.consumeInt(1, 4), data),
                types(data.consumeInt(1, 2), data),
                data.pickValue(NftSet.Kind.values()));
        Request message = SetCodec.declare(
                set, 1, new Messages(IpFamily.IPV6, ProxyTable.NAME).request("", Messages.NFT_MSG_NEWSET, 0));
        FrameProperties.decodesTo(
                true,
                message,
                reply -> {
                    Attributes attributes = Messages.attributesOf(reply);
                    return Optional.of(!SetCodec.isAnonymous(attributes) && SetCodec.isAsDeclared(set, attributes));
                },
                data);
    }

    private static List<FieldType> types(int count, FuzzedDataProvider data) {
        return Stream.generate(() -> data.pickValue(FieldType.values()))
                .limit(count)
                .toList();
    }
}
