package io.nodeplane.cri.csi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** A volume as its driver knows it. */
record VolumeId(String driver, String handle) {
    static String hash(String text) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError(e);
        }
    }

    /** Its name in the Node's status. */
    String uniqueName() {
        return "kubernetes.io/csi/" + driver + "^" + handle;
    }

    /** The name of its VolumeAttachment. */
    String attachmentTo(String nodeName) {
        return "csi-" + hash(handle + driver + nodeName);
    }
}
