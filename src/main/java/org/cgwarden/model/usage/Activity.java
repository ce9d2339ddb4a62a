package org.cgwarden.model.usage;

import org.cgwarden.model.Size;

/**
 * What a job's processes show of themselves besides their CPU time.
 *
 * @param data the bytes that the processes and their ended children have read and written
 * @param input a number that changes when a process reads from a terminal, or a shell reads a command
 * @param usesGpu whether any process has a GPU open
 * @param wantsCpu whether any thread is running, or is waiting for a CPU
 */
public record Activity(int processes, Size data, long input, boolean usesGpu, boolean wantsCpu) {}
