package io.nodeplane.kube.client;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import javax.net.SocketFactory;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/** Sockets that speak TLS to an {@code https://} proxy, which OkHttp then uses as it would a plain one. */
final class TlsProxySockets extends SocketFactory {
    private final TlsSockets tls;

    /** As in Go, the proxy is checked against the API server's authority. */
    TlsProxySockets(TlsSockets tls) {
        this.tls = tls;
    }

    /** The only one of these methods that OkHttp calls. */
    @Override
    public Socket createSocket() throws IOException {
        SSLSocket socket = (SSLSocket) tls.createSocket();
        SSLParameters parameters = socket.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        socket.setSSLParameters(parameters);
        return socket;
    }

    @Override
    public Socket createSocket(String host, int port) {
        throw new UnsupportedOperationException("only unconnected sockets are made");
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress local, int localPort) {
        throw new UnsupportedOperationException("only unconnected sockets are made");
    }

    @Override
    public Socket createSocket(InetAddress host, int port) {
        throw new UnsupportedOperationException("only unconnected sockets are made");
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
        throw new UnsupportedOperationException("only unconnected sockets are made");
    }
}
