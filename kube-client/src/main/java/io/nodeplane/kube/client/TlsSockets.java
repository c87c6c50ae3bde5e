package io.nodeplane.kube.client;

import static io.nodeplane.document.Unset.or;

import io.nodeplane.document.Pem;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;

/** Makes the TLS sockets for one authority, one client certificate and one name of the server. */
final class TlsSockets extends SSLSocketFactory {
    /** The key store lives in memory only. */
    private static final char[] PASSWORD = {};

    private final SSLSocketFactory sockets;
    private final X509TrustManager trust;
    private final RestConfig.Server server;

    TlsSockets(RestConfig.Server server, Optional<String> authority, Optional<String> certificate)
            throws IOException, GeneralSecurityException {
        this.server = server;
        this.trust = server.insecure() ? new TrustAnyone() : trustIn(authority);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(
                certificate.isEmpty() ? new KeyManager[0] : keyManagers(certificate.get()),
                new TrustManager[] {trust},
                null);
        this.sockets = context.getSocketFactory();
    }

    X509TrustManager trust() {
        return trust;
    }

    /** OkHttp calls this one. The host becomes the name that the handshake asks for. */
    @Override
    public Socket createSocket(Socket connected, String host, int port, boolean autoClose) throws IOException {
        return sockets.createSocket(connected, or(server.tlsServerName(), host), port, autoClose);
    }

    @Override
    public Socket createSocket() throws IOException {
        return sockets.createSocket();
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        return sockets.createSocket(host, port);
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress local, int localPort) throws IOException {
        return sockets.createSocket(host, port, local, localPort);
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
        return sockets.createSocket(host, port);
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) throws IOException {
        return sockets.createSocket(host, port, local, localPort);
    }

    @Override
    public String[] getDefaultCipherSuites() {
        return sockets.getDefaultCipherSuites();
    }

    @Override
    public String[] getSupportedCipherSuites() {
        return sockets.getSupportedCipherSuites();
    }

    /** Without an authority of its own, a cluster is checked against the public ones. */
    private static X509TrustManager trustIn(Optional<String> authority) throws IOException, GeneralSecurityException {
        return authority.isPresent() ? Pem.trustIn(Pem.certificates(authority.get())) : Pem.trustInPublicAuthorities();
    }

    private static KeyManager[] keyManagers(String pem) throws IOException, GeneralSecurityException {
        if (Pem.keyBlock(pem).isEmpty()) {
            throw new GeneralSecurityException("the client key holds no unencrypted private key");
        }
        List<X509Certificate> chain = Pem.certificates(pem);
        if (chain.isEmpty()) {
            throw new GeneralSecurityException("the client certificate is missing");
        }
        KeyStore store = KeyStore.getInstance("JKS"); // PKCS #12 would spend thousands of rounds on the password.
        store.load(null, null);
        store.setKeyEntry(
                "client", Pem.privateKey(pem, chain.getFirst()), PASSWORD, chain.toArray(X509Certificate[]::new));
        KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        factory.init(store, PASSWORD);
        return factory.getKeyManagers();
    }

    /** For {@code insecure-skip-tls-verify}. */
    private static final class TrustAnyone implements X509TrustManager {
        @Override
        public void checkClientTrusted(X509Certificate[] chain, String type) {}

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String type) {}

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
