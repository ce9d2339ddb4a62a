package org.cgwarden.model.job;

import org.cgwarden.model.Text;

/** Tells one run of a job from the next, when a scheduler reuses the job's id. */
public record Attempt(String token) {
    public Attempt {
        Text.checkedName("attempt", token, 128);
    }

    @Override
    public String toString() {
        return token;
    }
}
