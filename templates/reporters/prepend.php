<?php
// PHP runs this before each script of a check. PHPUnit and Pest then write their results beside it.
(function () {
    $words = $_SERVER['argv'] ?? [''];
    if (!preg_match('/^(phpunit|pest)(\.phar)?$/', basename($words[0])) || getenv('RALPH_PHPUNIT')) {
        return;
    }
    putenv('RALPH_PHPUNIT=1'); // a runner that the tests start reports nothing
    $options = [];
    if (!preg_grep('/^--log-junit/', $words)) {
        array_push($options, '--log-junit', __DIR__ . '/' . uniqid() . '.xml');
    }
    if (is_file(__DIR__ . '/only') && !preg_grep('/^--filter/', $words)) {
        array_push($options, '--filter', file_get_contents(__DIR__ . '/only'));
    }
    array_splice($words, 1, 0, $options);
    $_SERVER['argv'] = $GLOBALS['argv'] = $words;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($words);
})();
