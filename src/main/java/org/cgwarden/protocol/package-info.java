/**
 * The agent's socket: frames, requests, who is calling, and each user's share. src/main/c/wire.h defines the frames.
 */
package org.cgwarden.protocol;
