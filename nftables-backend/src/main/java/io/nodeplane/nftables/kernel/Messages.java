package io.nodeplane.nftables.kernel;

import io.nodeplane.core.net.IpFamily;
import io.nodeplane.netlink.Attributes;
import io.nodeplane.netlink.NetlinkException;
import io.nodeplane.netlink.Reply;
import io.nodeplane.netlink.Request;
import io.nodeplane.nftables.rule.Element;
import io.nodeplane.nftables.rule.Expression;
import io.nodeplane.nftables.rule.NftChain;
import io.nodeplane.nftables.rule.NftSet;
import io.nodeplane.nftables.rule.Selector;
import io.nodeplane.nftables.rule.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** The requests about one table, and the numbers of nf_tables' messages. */
record Messages(IpFamily family, String table) {
    static final int NFNL_SUBSYS_NFTABLES = 10;

    static final int NFT_MSG_NEWTABLE = 0;
    static final int NFT_MSG_GETTABLE = 1;
    static final int NFT_MSG_DELTABLE = 2;
    static final int NFT_MSG_NEWCHAIN = 3;
    static final int NFT_MSG_GETCHAIN = 4;
    static final int NFT_MSG_DELCHAIN = 5;
    static final int NFT_MSG_NEWRULE = 6;
    static final int NFT_MSG_GETRULE = 7;
    static final int NFT_MSG_DELRULE = 8;
    static final int NFT_MSG_NEWSET = 9;
    static final int NFT_MSG_GETSET = 10;
    static final int NFT_MSG_DELSET = 11;
    static final int NFT_MSG_NEWSETELEM = 12;
    static final int NFT_MSG_GETSETELEM = 13;
    static final int NFT_MSG_DELSETELEM = 14;
    static final int NFT_MSG_GETGEN = 16;

    /** Every kind of object names its table in this attribute. */
    static final int NFTA_TABLE_NAME = 1;

    static final int NFTA_TABLE_FLAGS = 2;
    static final int NFTA_CHAIN_NAME = 3;
    static final int NFTA_CHAIN_HOOK = 4;
    static final int NFTA_RULE_CHAIN = 2;
    static final int NFTA_SET_NAME = 2;
    static final int NFTA_SET_ELEM_LIST_SET = 2;
    static final int NFTA_SET_ELEM_LIST_ELEMENTS = 3;
    static final int NFTA_LIST_ELEM = 1;
    static final int NFTA_EXPR_NAME = 1;
    static final int NFTA_EXPR_DATA = 2;
    static final int NFGENMSG_SIZE = 4;

    private static final int NFTA_HOOK_HOOKNUM = 1;
    private static final int NFTA_HOOK_PRIORITY = 2;
    private static final int NFTA_CHAIN_POLICY = 5;
    private static final int NFTA_CHAIN_TYPE = 7;
    private static final int NFTA_RULE_EXPRESSIONS = 4;
    private static final int NF_ACCEPT = 1;
    private static final int NLM_F_APPEND = 0x800;

    /** The largest element takes 92 bytes, and a list of them must stay below 64 KiB. */
    private static final int ELEMENTS_PER_MESSAGE = 700;

    static Attributes attributesOf(Reply reply) throws NetlinkException {
        return reply.attributesAfter(NFGENMSG_SIZE);
    }

    List<Request> of(List<Edit> edits) {
        List<Request> requests = new ArrayList<>();
        for (Edit edit : edits) {
            switch (edit) {
                case Edit.AddTable() -> requests.add(request("add", NFT_MSG_NEWTABLE, Request.NLM_F_CREATE));
                case Edit.DeleteTable() -> requests.add(request("delete", NFT_MSG_DELTABLE, 0));
                case Edit.FlushRules() -> requests.add(request("delete the rules of", NFT_MSG_DELRULE, 0));
                case Edit.AddSet(NftSet set) ->
                    requests.add(SetCodec.declare(
                            set,
                            requests.size(),
                            request("add the set " + set.name() + " to", NFT_MSG_NEWSET, Request.NLM_F_CREATE)));
                case Edit.DeleteSet(String name) ->
                    requests.add(request("delete the set " + name + " of", NFT_MSG_DELSET, 0)
                            .string(NFTA_SET_NAME, name));
                case Edit.AddChain(NftChain chain) -> requests.add(addChain(chain));
                case Edit.DeleteChain(String name) ->
                    requests.add(request("delete the chain " + name + " of", NFT_MSG_DELCHAIN, 0)
                            .string(NFTA_CHAIN_NAME, name));
                case Edit.AddRule(String chain, Statement rule) -> requests.add(addRule(chain, rule));
                case Edit.AddElements(NftSet set, List<Element> elements) ->
                    inPieces(
                            elements,
                            piece -> requests.add(
                                    elements("add", NFT_MSG_NEWSETELEM, Request.NLM_F_CREATE, set, piece)));
                case Edit.DeleteElements(NftSet set, List<Element> elements) ->
                    inPieces(
                            elements.stream().map(Element::key).toList(),
                            piece -> requests.add(elements("delete", NFT_MSG_DELSETELEM, 0, set, piece)));
            }
        }
        return requests;
    }

    Request addChain(NftChain chain) {
        Request request = request("add the chain " + chain.name() + " to", NFT_MSG_NEWCHAIN, Request.NLM_F_CREATE)
                .string(NFTA_CHAIN_NAME, chain.name());
        chain.hook()
                .ifPresent(hook -> request.nested(
                                NFTA_CHAIN_HOOK,
                                at -> at.be32(NFTA_HOOK_HOOKNUM, hook.point().number())
                                        .be32(NFTA_HOOK_PRIORITY, hook.priority()))
                        .be32(NFTA_CHAIN_POLICY, NF_ACCEPT)
                        .string(NFTA_CHAIN_TYPE, hook.type()));
        return request;
    }

    Request addRule(String chain, Statement rule) {
        return request("add the rule \"" + rule + "\" to", NFT_MSG_NEWRULE, Request.NLM_F_CREATE | NLM_F_APPEND)
                .string(NFTA_RULE_CHAIN, chain)
                .nested(NFTA_RULE_EXPRESSIONS, list -> {
                    for (Expression expression : rule.expressions()) {
                        list.nested(
                                NFTA_LIST_ELEM,
                                item -> item.string(NFTA_EXPR_NAME, expression.name())
                                        .nested(NFTA_EXPR_DATA, expression.attributes()));
                    }
                });
    }

    /** With no elements, it is about the whole set. */
    Request elements(String verb, int command, int flags, NftSet set, List<Element> elements) {
        Request request = request(verb + " elements of " + set.name() + " in", command, flags)
                .string(NFTA_SET_ELEM_LIST_SET, set.name());
        return elements.isEmpty()
                ? request
                : request.nested(NFTA_SET_ELEM_LIST_ELEMENTS, ElementCodec.write(set, elements));
    }

    /** The action goes before the table's name in an error. */
    Request request(String action, int command, int flags) {
        return new Request(
                        action + " the nftables table " + Selector.keyword(family) + " " + table,
                        (NFNL_SUBSYS_NFTABLES << 8) | command,
                        flags)
                .header(family.number())
                .string(NFTA_TABLE_NAME, table);
    }

    private static void inPieces(List<Element> elements, Consumer<List<Element>> each) {
        for (int from = 0; from < elements.size(); from += ELEMENTS_PER_MESSAGE) {
            each.accept(elements.subList(from, Math.min(elements.size(), from + ELEMENTS_PER_MESSAGE)));
        }
    }
}
