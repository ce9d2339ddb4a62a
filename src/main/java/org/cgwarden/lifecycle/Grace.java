package org.cgwarden.lifecycle;

import org.cgwarden.model.Span;
import org.cgwarden.model.job.Verdict;

/**
 * Time that a job gets after it has reached a limit, to save its work or report its failure. The job's verdict is
 * already settled.
 */
public record Grace(Verdict verdict, Span until) {}
