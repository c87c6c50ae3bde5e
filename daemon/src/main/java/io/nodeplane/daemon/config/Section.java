package io.nodeplane.daemon.config;

import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;

/** A part of the config file. Its fields are the file's, and are written in alphabetical order. */
@JsonAutoDetect(fieldVisibility = JsonAutoDetect.Visibility.ANY)
@JsonPropertyOrder(alphabetic = true)
interface Section {}
