package org.cgwarden.scheduler.gridengine;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.cgwarden.model.Refusal;
import org.cgwarden.scheduler.Client;

/** Answers by a command's words. Qstat has one answer for all, and a question with none meets silence. */
final class FakeMaster implements Client.Runner {
    final List<String> asked = new ArrayList<>();
    private final Map<String, Client.Reply> replies = new HashMap<>();

    void answer(String question, String output) {
        replies.put(question, new Client.Reply(question, 0, output));
    }

    void refuse(String question, String output) {
        replies.put(question, new Client.Reply(question, 1, output));
    }

    @Override
    public Client.Reply run(List<String> command, Map<String, String> environment) {
        String question = String.join(" ", command).replaceFirst("^\\S*/", "").replaceFirst("^qstat .*", "qstat");
        asked.add(question);
        Client.Reply reply = replies.get(question);
        if (reply == null) {
            throw Refusal.ofNode("no answer");
        }
        return reply;
    }
}
